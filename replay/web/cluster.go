package web

import (
	"context"
	"maps"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/scheduler"
)

// cluster is the answer of /api/v1/cluster.
type cluster struct {
	moment
	layout
}

// layout is the nodes of a state, recorded or simulated, with the totals that berth state gives.
type layout struct {
	census.Count
	Synced    bool                  `json:"synced"`
	Room      *census.Room          `json:"room"`
	Labels    []string              `json:"labels"`    // the keys that any node has
	Resources []corev1.ResourceName `json:"resources"` // what each node's numbers stand for
	Nodes     []cell                `json:"nodes"`
}

// cell is a node in few bytes, since dragging the timeline asks for thousands of them several times a second.
type cell struct {
	Name        string  `json:"name"`
	Group       *string `json:"group,omitempty"` // the value of the label, if the node has it
	Cordoned    bool    `json:"cordoned,omitempty"`
	Unusable    string  `json:"unusable,omitempty"`
	Taints      int     `json:"taints,omitempty"`
	Requested   []int64 `json:"requested"`
	Allocatable []int64 `json:"allocatable"`
}

func (r *reading) cluster(ctx context.Context, query url.Values) (*cluster, error) {
	at, err := r.moment(ctx, query)
	if err != nil {
		return nil, err
	}
	c := &cluster{moment: at}
	return c, r.states.with(ctx, at.Seq, func(core *scheduler.Core) { c.layout = layoutOf(core, query.Get("group")) })
}

func nodesOf(core *scheduler.Core) (nodes []census.Node) {
	for object := range core.State().Objects(eventlog.KindNode) {
		nodes = append(nodes, census.NodeOf(core, projector.As[*corev1.Node](object)))
	}
	return nodes
}

// layoutOf groups the nodes by a label.
func layoutOf(core *scheduler.Core, label string) layout {
	state := core.State()
	nodes := nodesOf(core)
	c := layout{
		Count: census.CountOf(state), Synced: state.Synced(), Room: census.RoomOf(nodes), Labels: []string{}, Nodes: []cell{},
		Resources: []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
	}
	keys := map[string]bool{}
	for _, node := range nodes {
		n := cell{Name: node.Name, Cordoned: node.Cordoned, Unusable: node.Unusable, Taints: len(node.Taints)}
		labels := state.Node(node.Name).Labels
		for key := range labels {
			keys[key] = true
		}
		if value, has := labels[label]; has {
			n.Group = &value
		}
		c.measure(&n, node.NodeUse)
		c.Nodes = append(c.Nodes, n)
	}
	c.Labels = slices.AppendSeq(c.Labels, maps.Keys(keys))
	slices.Sort(c.Labels)
	return c
}

// measure leaves a node's lists short if it has none of the later resources.
func (c *layout) measure(n *cell, use scheduler.NodeUse) {
	for _, resource := range use.WithPods() {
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
