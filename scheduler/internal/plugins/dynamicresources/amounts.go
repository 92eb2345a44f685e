package dynamicresources

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/dynamic-resource-allocation/structured"
)

// capacities is an amount of each of a device's capacities.
type capacities map[resourcev1.QualifiedName]resource.Quantity

// consumedBy sums the shares of one device.
func consumedBy(holders []holder) capacities {
	sums := capacities{}
	for _, h := range holders {
		for name, amount := range h.consumed {
			sum := sums[name]
			sum.Add(amount)
			sums[name] = sum
		}
	}
	return sums
}

// appendTo appends a text that is equal for equal amounts, in whichever order and unit they were summed.
func (c capacities) appendTo(text []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if amount := c[name]; !amount.IsZero() {
			digits, exponent := amount.AsCanonicalBytes(nil)
			text = fmt.Appendf(text, " %s=%se%d", name, digits, exponent)
		}
	}
	return append(text, ';')
}

type counterID struct{ set, name string }

// counter is one of a pool's shared counters.
type counter struct {
	size, left resource.Quantity
	consumers  []structured.DeviceID // the devices in use that draw on it
}

// counters returns the counters of the pool's newest generation, less what the devices in use consume.
// The allocator works these out for itself, so no decision reads the amounts.
func (p *pool) counters(inUse func(structured.DeviceID) bool) map[counterID]*counter {
	counters := map[counterID]*counter{}
	for s := range p.newest() {
		for _, set := range s.Spec.SharedCounters {
			for name, c := range set.Counters {
				counters[counterID{set: set.Name, name: name}] = &counter{size: c.Value.DeepCopy(), left: c.Value.DeepCopy()}
			}
		}
	}
	if len(counters) == 0 {
		return nil
	}
	for s := range p.newest() {
		for i, id := range s.ids {
			if !inUse(id) {
				continue
			}
			for counterID, amount := range consumptionOf(&s.Spec.Devices[i]) {
				if c := counters[counterID]; c != nil {
					c.left.Sub(amount)
					c.consumers = append(c.consumers, id)
				}
			}
		}
	}
	return counters
}

// consumptionOf yields what a device takes of each counter, in a fixed order.
func consumptionOf(device *resourcev1.Device) iter.Seq2[counterID, resource.Quantity] {
	return func(yield func(counterID, resource.Quantity) bool) {
		for _, consumption := range device.ConsumesCounters {
			for _, name := range slices.Sorted(maps.Keys(consumption.Counters)) {
				if !yield(counterID{set: consumption.CounterSet, name: name}, consumption.Counters[name].Value) {
					return
				}
			}
		}
	}
}
