package dynamicresources

import (
	"fmt"
	"slices"

	"k8s.io/dynamic-resource-allocation/structured"
)

// fault says what makes the pool invalid, or returns "".
func (p *pool) fault() string {
	counters := p.counters(func(structured.DeviceID) bool { return false })
	sets, devices := map[string]bool{}, map[string]bool{}
	for s := range p.newest() {
		for _, set := range s.Spec.SharedCounters {
			if sets[set.Name] {
				return "lists the counter set " + set.Name + " twice"
			}
			sets[set.Name] = true
		}
		for i := range s.Spec.Devices {
			device := &s.Spec.Devices[i]
			if devices[device.Name] {
				return "lists the device " + device.Name + " twice"
			}
			devices[device.Name] = true
			for id := range consumptionOf(device) {
				if counters[id] == nil {
					return fmt.Sprintf("lacks the counter %s of set %s, which device %s consumes", id.name, id.set, device.Name)
				}
			}
		}
	}
	return ""
}

// incomplete reports whether the pool's newest generation has another number of slices than it announces.
func (p *pool) incomplete() bool {
	newest := slices.Collect(p.newest())
	return int64(len(newest)) != newest[0].Spec.Pool.ResourceSliceCount
}

// spreadFaults has every node reach the counters of a faulty pool. Before 1.37 the allocator looks at every pool with
// counters on every node, which shows only if the pool is invalid or incomplete. It reports the first such pool,
// so one of each kind is enough, and the cost of a node does not grow with the cluster.
func (x *sliceIndex) spreadFaults() {
	var invalid, incomplete []*slice
	for _, p := range x.pools {
		for s := range p.newest() {
			switch {
			case len(s.Spec.SharedCounters) == 0 || len(s.Spec.Devices) > 0:
			case p.incomplete():
				incomplete = append(incomplete, s)
			case p.fault() != "":
				invalid = append(invalid, s)
			}
		}
	}
	for _, faulty := range [][]*slice{invalid, incomplete} {
		if len(faulty) > 0 {
			x.showToAllNodes(slices.MinFunc(faulty, compareSlices))
		}
	}
}

func (x *sliceIndex) showToAllNodes(s *slice) {
	if name := s.reach.name; name != "" {
		x.local[name] = slices.DeleteFunc(x.local[name], func(other *slice) bool { return other == s })
	}
	if !s.reach.manyNodes() {
		x.shared = append(x.shared, s)
	}
	s.reach = reach{all: true}
	s.ResourceSlice = new(*s.ResourceSlice)
	s.Spec.AllNodes = new(true)
	s.Spec.NodeName = nil
	s.Spec.NodeSelector = nil
	s.Spec.PerDeviceNodeSelection = nil
}
