package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// NodeUse is how full a node is, as the filters see it: with the room that open decisions reserve.
type NodeUse struct {
	Pods      int           `json:"pods"`
	MaxPods   int           `json:"maxPods"`
	Resources []ResourceUse `json:"resources"` // by name
}

// ResourceUse is one resource of a node. cpu is in millicores.
type ResourceUse struct {
	Name        corev1.ResourceName `json:"name"`
	Requested   int64               `json:"requested"`
	Allocatable int64               `json:"allocatable"`
}

// WithPods returns the Resources, and after them the room for pods as one more.
func (u NodeUse) WithPods() []ResourceUse {
	pods := ResourceUse{Name: corev1.ResourcePods, Requested: int64(u.Pods), Allocatable: int64(u.MaxPods)}
	return append(slices.Clip(u.Resources), pods)
}

// Share returns the part of the resource that is requested.
func (r ResourceUse) Share() float64 { return float64(r.Requested) / float64(max(r.Allocatable, 1)) }

// Use returns a node's use of each resource that it has or that its pods ask for. It is zero if there is no such node.
func (c *Core) Use(name string) NodeUse {
	node := c.layout().Node(name)
	if node == nil {
		return NodeUse{}
	}
	names := slices.Collect(maps.Keys(node.Object.Status.Allocatable))
	for _, pod := range node.Pods {
		for _, amount := range pod.Usage.Request {
			names = append(names, amount.Name)
		}
	}
	slices.Sort(names)
	use := NodeUse{Pods: len(node.Pods), MaxPods: node.MaxPods, Resources: []ResourceUse{}}
	for _, name := range slices.Compact(names) {
		one := ResourceUse{Name: name, Requested: node.Requested.Get(name), Allocatable: node.Allocatable.Get(name)}
		if one.Requested != 0 || one.Allocatable != 0 {
			use.Resources = append(use.Resources, one)
		}
	}
	return use
}

// Requests returns what a pod takes of a node, with cpu in millicores. A pod that has finished takes nothing.
func (c *Core) Requests(key eventlog.Key) map[corev1.ResourceName]int64 {
	requests := map[corev1.ResourceName]int64{}
	if pod := c.layout().Pod(key); pod != nil {
		for _, amount := range pod.Usage.Request {
			requests[amount.Name] = amount.Value
		}
	}
	return requests
}
