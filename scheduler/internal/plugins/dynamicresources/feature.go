package dynamicresources

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// feature is something that a device may need, and that may be off.
type feature struct {
	gate     string
	neededBy func(*resourcev1.ResourceSlice, *resourcev1.Device) bool
	on       func(*config.Behaviours) bool // nil if Berth lacks the feature
	// ignored says that the allocator would give the device out all the same, so Berth has to keep it back.
	ignored bool
}

var features = []feature{
	{
		gate: "DRAPartitionableDevices",
		neededBy: func(s *resourcev1.ResourceSlice, d *resourcev1.Device) bool {
			return len(d.ConsumesCounters) > 0 || s.Spec.PerDeviceNodeSelection != nil
		},
		on: func(b *config.Behaviours) bool { return b.DRAPartitionableDevices },
	},
	{
		gate:     "DRADeviceBindingConditions",
		neededBy: func(_ *resourcev1.ResourceSlice, d *resourcev1.Device) bool { return len(d.BindingConditions) > 0 },
		on:       func(b *config.Behaviours) bool { return b.DRADeviceBindingConditions },
	},
	{gate: "DRADeviceCompatibilityGroups", neededBy: hasCompatibilityGroups},
	{
		gate: "DRANodeAllocatableResources",
		neededBy: func(_ *resourcev1.ResourceSlice, d *resourcev1.Device) bool {
			return len(d.NodeAllocatableResources) > 0
		},
		ignored: true,
	},
	{
		gate: "DRAOptionalNodeOperations",
		neededBy: func(s *resourcev1.ResourceSlice, _ *resourcev1.Device) bool {
			return len(s.Spec.SkipNodeOperations) > 0
		},
		ignored: true,
	},
	{gate: "DRAListTypeAttributes", neededBy: hasListAttribute, ignored: true},
}

func hasCompatibilityGroups(_ *resourcev1.ResourceSlice, d *resourcev1.Device) bool {
	return slices.ContainsFunc(d.ConsumesCounters, func(c resourcev1.DeviceCounterConsumption) bool { return len(c.CompatibilityGroups) > 0 })
}

func hasListAttribute(_ *resourcev1.ResourceSlice, d *resourcev1.Device) bool {
	for _, a := range d.Attributes {
		if len(a.IntValues)+len(a.BoolValues)+len(a.StringValues)+len(a.VersionValues) > 0 {
			return true
		}
	}
	return false
}

// missingFeature returns the first feature that a device needs and that is off, or nil.
func missingFeature(b *config.Behaviours, s *resourcev1.ResourceSlice, d *resourcev1.Device) *feature {
	for i := range features {
		f := &features[i]
		if f.ignored && !b.NamesDeviceFeatures {
			continue
		}
		if f.neededBy(s, d) && (f.on == nil || !f.on(b)) {
			return f
		}
	}
	return nil
}

// reason is how an Answer and a pod's message name the feature. It is stored, so it must not change.
func (f *feature) reason() string { return "node(s) had devices that need the feature " + f.gate }

// featureInTheWay returns the feature that is missing for some device which the claims might have got on a node, or nil.
func (a *allocator) featureInTheWay(claims []*resourcev1.ResourceClaim, classes classes, node *nodeDevices) *feature {
	if !a.namesFeatures {
		return nil
	}
	for device := range node.devices() {
		missing := device.slice.missing[device.index]
		if missing == nil {
			continue
		}
		for _, c := range claims {
			for _, option := range optionsOf(c.Spec.Devices.Requests...) {
				// A selector may fail for the very reason that the feature is off.
				matches, err := a.match(slices.Concat(classes.find(option.DeviceClassName).Spec.Selectors, option.Selectors), device)
				if matches || err != nil {
					return missing
				}
			}
		}
	}
	return nil
}
