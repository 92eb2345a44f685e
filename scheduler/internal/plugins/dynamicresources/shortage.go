package dynamicresources

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
)

// shortage says which counter or capacity is too low for a device to give a share of the wanted size, or returns "".
func (f *filter) shortage(device nodeDevice, wanted capacities) string {
	holders := f.inventory.holders[device.id()]
	consumed := consumedBy(holders)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		amount, size := wanted[name], device.Capacity[name].Value
		left := size.DeepCopy()
		left.Sub(consumed[name])
		if left.Cmp(amount) < 0 {
			return fmt.Sprintf("%s has %s of %s %s left, and a share takes %s, with %s",
				device.Name, &left, &size, name, &amount, f.listHolders([]structured.DeviceID{device.id()}))
		}
	}
	// A device that is in use has been charged for already.
	if len(holders) > 0 || len(device.ConsumesCounters) == 0 {
		return ""
	}
	counters := device.slice.pool.counters(f.inventory.inUse)
	for id, amount := range consumptionOf(device.Device) {
		c := counters[id]
		if c == nil || c.left.Cmp(amount) >= 0 {
			continue
		}
		text := fmt.Sprintf("%s needs %s of counter %s/%s, which has %s of %s left", device.Name, &amount, id.set, id.name, &c.left, &c.size)
		if len(c.consumers) > 0 {
			text += ", with " + f.listHolders(c.consumers)
		}
		return text
	}
	return ""
}

// consumption returns what a request would take of a shared device, and whether the device's size and policy suit it.
// The allocator alone knows how a policy rounds, so it is shown a cluster that has nothing but this device's capacities.
func (a *allocator) consumption(option option, device nodeDevice) (wanted capacities, suits bool) {
	if !a.features.ConsumableCapacity || option.Capacity == nil && device.AllowMultipleAllocations == nil {
		return nil, true
	}
	class := &resourcev1.DeviceClass{}
	class.Name = option.DeviceClassName
	only := &resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{
		AllNodes: new(true),
		Pool:     resourcev1.ResourcePool{ResourceSliceCount: 1},
		Devices:  []resourcev1.Device{{Name: device.Name, Capacity: device.Capacity, AllowMultipleAllocations: device.AllowMultipleAllocations}},
	}}
	claim := &resourcev1.ResourceClaim{}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "share", Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: class.Name, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1, Capacity: option.Capacity,
	}}}
	ctx := context.Background()
	library, err := structured.NewAllocator(ctx, a.features, structured.AllocatedState{}, classes{class}, []*resourcev1.ResourceSlice{only}, a.expressions())
	if err != nil {
		return nil, false
	}
	results, err := library.Allocate(ctx, &corev1.Node{}, []*resourcev1.ResourceClaim{claim})
	if err != nil || len(results) == 0 {
		return nil, false
	}
	return results[0].Devices.Results[0].ConsumedCapacity, true
}

func describeCapacity(asked *resourcev1.CapacityRequirements) string {
	if asked == nil || len(asked.Requests) == 0 {
		return "its default share"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(asked.Requests)) {
		amount := asked.Requests[name]
		parts = append(parts, fmt.Sprintf("%s of %s", &amount, name))
	}
	return strings.Join(parts, " and ")
}
