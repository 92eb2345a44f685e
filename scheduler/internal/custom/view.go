package custom

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// view is what one plugin sees in one attempt.
type view struct {
	cluster     *cluster.Cluster
	annotations []string
	// current is the node that Filter is being asked about. It may be a copy with other pods, so it is shown in place of the real one.
	current *cluster.Node
}

// nodesByName is a type of its own because cluster.Derive tells its entries apart by type.
type nodesByName []*cluster.Node

func byName(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) }

func (v *view) Nodes() iter.Seq[plugin.Node] {
	sorted := cluster.Derive(v.cluster, "", func() nodesByName {
		return slices.SortedFunc(slices.Values(v.cluster.Nodes), byName)
	}, eventlog.KindNode)
	return func(yield func(plugin.Node) bool) {
		for _, n := range sorted {
			if !yield(v.show(n)) {
				return
			}
		}
	}
}

func (v *view) Node(name string) plugin.Node {
	if n := v.cluster.Node(name); n != nil {
		return v.show(n)
	}
	return nil
}

func (v *view) Namespace(name string) *corev1.Namespace {
	return projector.Find[*corev1.Namespace](v.cluster.State, eventlog.KindNamespace, "", name).DeepCopy()
}

func (v *view) show(n *cluster.Node) plugin.Node {
	if v.current != nil && v.current.Slot == n.Slot {
		n = v.current
	}
	return node{view: v, node: n}
}

// annotation hides the annotations that are in the log only because another plugin declared them.
func (v *view) annotation(all map[string]string, key string) (string, bool) {
	if !slices.Contains(v.annotations, key) {
		return "", false
	}
	return lookUp(all, key)
}

func lookUp(in map[string]string, key string) (string, bool) {
	value, ok := in[key]
	return value, ok
}

type node struct {
	view *view
	node *cluster.Node
}

func (n node) Name() string                    { return n.node.Name }
func (n node) Object() *corev1.Node            { return n.node.Object.DeepCopy() }
func (n node) Label(key string) (string, bool) { return lookUp(n.node.Object.Labels, key) }

func (n node) Annotation(key string) (string, bool) {
	return n.view.annotation(n.node.Object.Annotations, key)
}

func (n node) Allocatable(name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return int64(n.node.MaxPods)
	}
	return n.node.Allocatable.Get(name)
}

func (n node) Requested(name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return int64(len(n.node.Pods))
	}
	return n.node.Requested.Get(name)
}

func (n node) Pods() iter.Seq[plugin.Pod] {
	return func(yield func(plugin.Pod) bool) {
		for _, p := range slices.SortedFunc(slices.Values(n.node.Pods), func(a, b *cluster.Pod) int { return a.Compare(b.Key) }) {
			if !yield(pod{view: n.view, pod: p}) {
				return
			}
		}
	}
}

type pod struct {
	view *view
	pod  *cluster.Pod
}

func (p pod) Name() string                    { return p.pod.Name }
func (p pod) Namespace() string               { return p.pod.Namespace }
func (p pod) Priority() int32                 { return p.pod.Priority }
func (p pod) Terminating() bool               { return p.pod.Terminating }
func (p pod) Label(key string) (string, bool) { return lookUp(p.pod.Value.Labels, key) }

// Object leaves out readiness: a change of it wakes no pod, so no answer may depend on it.
func (p pod) Object() *corev1.Pod {
	object := p.pod.Value.DeepCopy()
	object.Status = cluster.WithoutReadiness(object.Status)
	return object
}

func (p pod) Annotation(key string) (string, bool) {
	return p.view.annotation(p.pod.Value.Annotations, key)
}

func (p pod) Request(name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	return p.pod.Usage.Get(name)
}
