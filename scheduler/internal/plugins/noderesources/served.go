package noderesources

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// servedFilter is the filter for a pod with a resource that a DeviceClass serves. On a
// node that has none of that resource, it is for DynamicResources to find the devices.
type servedFilter struct {
	framework.Filter // the plain one, for its words
	request          cluster.Request
	served           []bool // for each of request
}

// withServed wraps a plain filtering if the pod needs that. The core prepares it again when a DeviceClass changes.
func withServed(c *cluster.Cluster, request cluster.Request, plain framework.Filtering) framework.Filtering {
	isServed := func(a cluster.Amount) bool { return c.ServingClass(a.Name) != nil }
	if !slices.ContainsFunc(request, isServed) {
		return plain
	}
	f := &servedFilter{Filter: plain.Filter, request: request, served: make([]bool, len(request))}
	key := plain.Key + "served:"
	for i, a := range request {
		f.served[i] = isServed(a)
		if f.served[i] {
			key += " " + string(a.Name)
		}
	}
	return framework.Filtering{Filter: f, Key: key}
}

func (f *servedFilter) Check(node *cluster.Node) framework.Code {
	code := f.Filter.Check(node)
	if code >= framework.Pass {
		return code // the node has some of every resource
	}
	code = -code
	unresolvable := false
	for i, a := range f.request {
		size := node.Allocatable.Get(a.Name)
		if f.served[i] && size == 0 {
			code &^= 2 << i
		} else if a.Value > size {
			unresolvable = true
		}
	}
	if unresolvable {
		return -code
	}
	return code
}

// countDevices gives each demand that a DeviceClass serves its own amounts, in which a node that
// has none of the resource has that class's devices instead. It reports whether there was any such demand.
func countDevices(c *cluster.Cluster, list []demand) (found bool) {
	for i := range list {
		class := c.ServingClass(list[i].Name)
		if class == nil {
			continue
		}
		found = true
		plain := c.Resource(list[i].Name)
		sizes, used := slices.Clone(plain.Allocatable), slices.Clone(plain.Requested)
		counter := dynamicresources.NewClassCounter(c, class)
		for slot, node := range c.Nodes {
			if sizes[slot] == 0 {
				sizes[slot], used[slot] = counter.Count(node)
			}
		}
		list[i].withDevices = &cluster.ResourceArrays{Allocatable: sizes, Requested: used, NonZero: used}
	}
	return found
}
