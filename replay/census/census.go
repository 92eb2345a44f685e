package census

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/scheduler"
)

// Filter narrows a census. Its zero value keeps everything.
type Filter struct {
	// Filter applies to each row's own object: a node, a pod, a decision's pod or a claim. Nodes ignore its Namespace.
	filter.Filter
	Node filter.Pattern // of the pending pods, keeps those nominated to it
}

// Empty reports whether the filter keeps everything.
func (f Filter) Empty() bool { return f.Node == "" && f.Filter.Empty() }

func (f Filter) keeps(state *projector.State, kind eventlog.Kind, key eventlog.Key, node string) bool {
	if kind == eventlog.KindNode {
		f.Namespace = ""
	}
	onNode := f.Node == "" || node != "" && f.Node.Matches(node)
	return onNode && f.MatchesIn(state, kind, key)
}

// Census is a cluster at one moment.
type Census struct {
	Count     Count                 `json:"count"`
	Nodes     []Node                `json:"nodes"`     // by name
	Pods      []Pod                 `json:"pods"`      // those that are not pending, by name
	Pending   []Pending             `json:"pending"`   // longest wait first
	Decisions []Decision            `json:"decisions"` // those that are open, oldest first
	Devices   []scheduler.DeviceUse `json:"devices"`
	Groups    []Group               `json:"groups"` // those with pending members first
}

// Count counts each pod once. A pod is placed from the decision that gives it a node until it has finished or is gone.
type Count struct {
	Placed   int `json:"placed"`
	Pending  int `json:"pending"`
	Finished int `json:"finished"`
}

// CountOf counts all of a state's pods.
func CountOf(state *projector.State) (c Count) {
	for pod := range state.Pods() {
		c.add(pod)
	}
	return c
}

func (c *Count) add(pod *projector.Pod) {
	switch {
	case pod.Pending():
		c.Pending++
	case pod.Finished():
		c.Finished++
	default:
		c.Placed++
	}
}

// Node is a node with its use.
type Node struct {
	Name     string   `json:"name"`
	Cordoned bool     `json:"cordoned,omitempty"`
	Unusable string   `json:"unusable,omitempty"` // why it is out of service
	Taints   []string `json:"taints,omitempty"`
	scheduler.NodeUse
}

// Fullness is the largest share that is taken of any of the node's resources, or of its room for pods.
func (n *Node) Fullness() (most float64) {
	for _, r := range n.WithPods() {
		most = max(most, r.Share())
	}
	return most
}

// Decision is a decision that has no outcome yet, or whose writes have not been observed.
type Decision struct {
	Sequence   uint64          `json:"sequence"`
	AgeSeconds float64         `json:"ageSeconds"`
	Action     eventlog.Action `json:"action"`
	Pod        eventlog.Ref    `json:"pod"`
	Node       string          `json:"node,omitempty"`
	Result     eventlog.Result `json:"result,omitempty"`
	Withdrawn  bool            `json:"withdrawn,omitempty"`
	Holds      []string        `json:"holds,omitempty"` // as "Kind namespace/name"
}

// Take describes the core's state. Waits and ages count up to now; the zero time leaves them zero.
func Take(core *scheduler.Core, now time.Time, only Filter) *Census {
	c := &Census{Nodes: []Node{}, Pods: []Pod{}, Pending: []Pending{}, Decisions: []Decision{}, Devices: []scheduler.DeviceUse{}}
	reasons := groupReasons{}
	state := core.State()
	for object := range state.Objects(eventlog.KindNode) {
		if only.keeps(state, eventlog.KindNode, object.Key, object.Name) {
			c.Nodes = append(c.Nodes, NodeOf(core, projector.As[*corev1.Node](object)))
		}
	}
	owners := NewOwners(state)
	for _, key := range state.Keys(eventlog.KindPod) {
		pod := state.Pod(key)
		if !only.keeps(state, eventlog.KindPod, key, cmp.Or(pod.Node(), pod.Value.Spec.NodeName, pod.Nominated)) {
			continue
		}
		c.Count.add(pod)
		if pod.Pending() {
			pending := pendingOf(core, pod, now, reasons)
			pending.Workload = owners.WorkloadOf(pod.Value)
			c.Pending = append(c.Pending, pending)
		} else {
			c.Pods = append(c.Pods, podOf(core, pod))
		}
	}
	slices.SortStableFunc(c.Pending, func(a, b Pending) int { return cmp.Compare(b.WaitSeconds, a.WaitSeconds) })
	for _, open := range state.OpenDecisions() {
		if only.keeps(state, eventlog.KindPod, open.Pod.Key, open.Node) {
			c.Decisions = append(c.Decisions, decisionOf(open, now))
		}
	}
	for _, use := range scheduler.DevicesInUse(state) {
		if only.keeps(state, eventlog.KindResourceClaim, use.Claim, use.Node) {
			c.Devices = append(c.Devices, use)
		}
	}
	c.Groups = groupsOf(core, only, reasons)
	return c
}

// NodeOf describes one of the core's nodes.
func NodeOf(core *scheduler.Core, node *corev1.Node) Node {
	return Node{Name: node.Name, Cordoned: node.Spec.Unschedulable, Unusable: Unusable(node), Taints: journal.Taints(node), NodeUse: core.Use(node.Name)}
}

func decisionOf(open *projector.Open, now time.Time) Decision {
	row := Decision{
		Sequence: open.Seq, AgeSeconds: secondsSince(open.Time, now), Action: open.Action,
		Pod: open.Pod, Node: open.Node, Result: open.Result, Withdrawn: open.Withdrawn,
	}
	for _, hold := range open.Holds {
		row.Holds = append(row.Holds, hold.Kind.String()+" "+hold.String())
	}
	return row
}

func secondsSince(then, now time.Time) float64 {
	if then.IsZero() || now.Before(then) {
		return 0
	}
	return now.Sub(then).Seconds()
}
