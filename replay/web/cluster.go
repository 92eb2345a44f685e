package web

import (
	"context"
	"maps"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// cluster is the answer of /api/v1/cluster.
type cluster struct {
	moment
	Synced    bool                  `json:"synced"`
	Pending   int                   `json:"pending"`
	Labels    []string              `json:"labels"`    // the keys that any node has
	Resources []corev1.ResourceName `json:"resources"` // what each node's numbers stand for
	Nodes     []cell                `json:"nodes"`
}

// cell is a node in few bytes, since dragging the timeline asks for thousands of them several times a second.
type cell struct {
	Name        string  `json:"name"`
	Group       *string `json:"group,omitempty"` // the value of the label, if the node has it
	Cordoned    bool    `json:"cordoned,omitempty"`
	Taints      int     `json:"taints,omitempty"`
	Requested   []int64 `json:"requested"`
	Allocatable []int64 `json:"allocatable"`
}

func (r *reading) cluster(ctx context.Context, query url.Values) (*cluster, error) {
	at, err := r.moment(ctx, query)
	if err != nil {
		return nil, err
	}
	c := &cluster{moment: at, Labels: []string{}, Nodes: []cell{}}
	c.Resources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	return c, r.states.with(ctx, at.Seq, func(core *scheduler.Core) { c.describe(core, query.Get("group")) })
}

func (c *cluster) describe(core *scheduler.Core, label string) {
	state := core.State()
	labels := map[string]bool{}
	c.Synced = state.Synced()
	for pod := range state.Pods() {
		if pod.Pending() {
			c.Pending++
		}
	}
	for object := range state.Objects(eventlog.KindNode) {
		node := projector.As[*corev1.Node](object)
		n := cell{Name: node.Name, Cordoned: node.Spec.Unschedulable, Taints: len(node.Spec.Taints)}
		for key := range node.Labels {
			labels[key] = true
		}
		if value, has := node.Labels[label]; has {
			n.Group = &value
		}
		c.measure(&n, core.Use(node.Name))
		c.Nodes = append(c.Nodes, n)
	}
	c.Labels = slices.AppendSeq(c.Labels, maps.Keys(labels))
	slices.Sort(c.Labels)
}

// measure leaves a node's lists short if it has none of the later resources.
func (c *cluster) measure(n *cell, use scheduler.NodeUse) {
	pods := scheduler.ResourceUse{Name: corev1.ResourcePods, Requested: int64(use.Pods), Allocatable: int64(use.MaxPods)}
	for _, resource := range append(use.Resources, pods) {
		i := slices.Index(c.Resources, resource.Name)
		if i < 0 {
			i = len(c.Resources)
			c.Resources = append(c.Resources, resource.Name)
		}
		for len(n.Requested) <= i {
			n.Requested = append(n.Requested, 0)
			n.Allocatable = append(n.Allocatable, 0)
		}
		n.Requested[i] = resource.Requested
		n.Allocatable[i] = resource.Allocatable
	}
}
