package dynamicresources

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// ClassCounter counts the devices of one class on each node, for the scores that weigh an extended resource.
type ClassCounter struct {
	selectors []resourcev1.DeviceSelector
	matcher   matcher
	inventory *inventory
	matches   classMatches
}

// classMatches keeps what a class's selectors made of each device.
type classMatches map[*resourcev1.Device]classMatch

type classMatch struct{ selected, failed bool }

// NewClassCounter returns a counter that is valid until the cluster changes.
func NewClassCounter(c *cluster.Cluster, class *projector.Object) ClassCounter {
	inv := inventoryOf(c)
	inv.useSlices(sliceIndexOf(c))
	empty := func() classMatches { return classMatches{} }
	return ClassCounter{
		selectors: projector.As[*resourcev1.DeviceClass](class).Spec.Selectors,
		matcher:   newMatcher(&c.Behaviours),
		inventory: inv,
		matches:   cluster.Derive(c, class.Name, empty, eventlog.KindDeviceClass, eventlog.KindResourceSlice, eventlog.KindDeviceTaintRule),
	}
}

// Count returns how many of the class's devices a node reaches, whatever their taints, counters
// and generations, and how many of those are in use. Both are 0 if a selector fails on some device.
func (c ClassCounter) Count(node *cluster.Node) (all, used int64) {
	devices := c.inventory.devicesOf(node)
	for device := range devices.devices() {
		match, known := c.matches[device.Device]
		if !known {
			selected, err := c.matcher.match(c.selectors, device)
			match = classMatch{selected: selected, failed: err != nil}
			c.matches[device.Device] = match
		}
		if match.failed {
			return 0, 0
		}
		if !match.selected {
			continue
		}
		all++
		if devices.used[device.at]&inUse != 0 {
			used++
		}
	}
	return all, used
}
