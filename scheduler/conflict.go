package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// Two schedulers in one cluster can give the same room or device away twice, if neither sees the other's
// choice in time. This file detects that, so that it can be reported. No decision depends on it.

// DevicesHeldTwice counts the devices, capacities and counters that are given out more than once. It is zero until the state is synced.
func (c *Core) DevicesHeldTwice() int {
	if !c.state.Synced() {
		return 0
	}
	return dynamicresources.HeldTwice(c.layout())
}

// Overfill is a binding that left a node with more pods than it has room for, some of them another scheduler's.
type Overfill struct {
	Node     string
	Resource corev1.ResourceName // one that the node is short of
	Pod      eventlog.Key        // the pod whose binding was seen last
	// Scheduler is the pod's, and OtherScheduler is that of another pod on the node.
	Scheduler, OtherScheduler string
}

// Overfill returns what the event that was just applied overfilled, or nil.
//
// It looks at bindings, and not at nodes. The kubelet soon fails a pod that it has no room for, so the node does not stay
// overfilled; and a node that shrinks, or whose pod asks to grow, is over its size through no scheduler's fault.
func (c *Core) Overfill(e eventlog.Event) *Overfill {
	pod := c.newlyBound(e)
	if pod == nil || pod.Node.Object == nil {
		return nil
	}
	resource := exceededBy(pod)
	if resource == "" {
		return nil
	}
	own := pod.Value.Spec.SchedulerName
	for _, other := range pod.Node.Pods {
		if other.Reserved == 0 && other.Value.Spec.SchedulerName != own {
			return &Overfill{Node: pod.Node.Name, Resource: resource, Pod: pod.Key, Scheduler: own, OtherScheduler: other.Value.Spec.SchedulerName}
		}
	}
	return nil
}

// newlyBound returns the pod that the event is the first to show on a node, or nil.
// Before Synced there is none, because the nodes and the other pods may be out of date.
func (c *Core) newlyBound(e eventlog.Event) *cluster.Pod {
	observed, isObserved := e.Body.(*eventlog.Observed)
	if !isObserved || observed.Kind != eventlog.KindPod || !c.state.Synced() {
		return nil
	}
	for _, touch := range c.state.Touched() {
		if touch.Kind != eventlog.KindPod || touch.Key != observed.Key {
			continue
		}
		before := projector.As[*corev1.Pod](touch.Old)
		if before != nil && before.Spec.NodeName != "" {
			return nil
		}
	}
	pod := c.layout().Pod(observed.Key)
	if pod == nil || pod.Value.Spec.NodeName == "" {
		return nil
	}
	return pod
}

// exceededBy returns a resource that the pod takes, and of which the pods bound to its node take more than there is, or "".
// Room that is only reserved does not count: that binding is checked when it is seen.
func exceededBy(pod *cluster.Pod) corev1.ResourceName {
	node := pod.Node
	if node.PodRoom() < 0 && sumOverBound(node, func(*cluster.Pod) int64 { return 1 }) > int64(node.MaxPods) {
		return corev1.ResourcePods
	}
	for _, amount := range pod.Usage.Request {
		size := node.Allocatable.Get(amount.Name)
		// A resource that the node does not list is an extender's to count.
		if size == 0 || node.Requested.Get(amount.Name) <= size {
			continue
		}
		if sumOverBound(node, func(p *cluster.Pod) int64 { return p.Usage.Get(amount.Name) }) > size {
			return amount.Name
		}
	}
	return ""
}

func sumOverBound(node *cluster.Node, amountOf func(*cluster.Pod) int64) int64 {
	var sum int64
	for _, pod := range node.Pods {
		if pod.Reserved == 0 {
			sum += amountOf(pod)
		}
	}
	return sum
}
