package dynamicresources

import (
	"slices"

	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// HeldTwice counts what the API server shows as given out more than once: each device that one claim has for itself
// and another has too, each shared device whose shares exceed its capacity, and each counter that is overdrawn.
func HeldTwice(c *cluster.Cluster) (count int) {
	inv := inventoryOf(c)
	for id, holders := range inv.holders {
		if len(holders) > 1 && overlaps(c, id, observed(holders)) {
			count++
		}
	}
	if !c.Behaviours.DRAPartitionableDevices || len(inv.holders) < 2 {
		return count
	}
	allocated := func(id structured.DeviceID) bool { return len(observed(inv.holders[id])) > 0 }
	for _, p := range sliceIndexOf(c).pools {
		for _, counter := range p.counters(allocated) {
			if counter.left.Sign() < 0 && len(counter.consumers) > 1 {
				count++
			}
		}
	}
	return count
}

// observed leaves out the reservations that are not written yet.
func observed(holders []holder) []holder {
	return slices.DeleteFunc(slices.Clone(holders), func(h holder) bool { return h.reserved })
}

func overlaps(c *cluster.Cluster, id structured.DeviceID, holders []holder) bool {
	if len(holders) < 2 {
		return false
	}
	if slices.ContainsFunc(holders, holder.hasWhole) {
		return true
	}
	device := sliceIndexOf(c).device(id)
	if device == nil {
		return false
	}
	for name, sum := range consumedBy(holders) {
		if capacity, exists := device.Capacity[name]; exists && sum.Cmp(capacity.Value) > 0 {
			return true
		}
	}
	return false
}
