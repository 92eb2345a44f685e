package shadow

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/journal"
)

type objectID struct {
	kind eventlog.Kind
	key  eventlog.Key
}

// change is an Observed event with the object on both sides of it.
type change struct {
	seq           uint64 // for a binding, that of its Verdict
	time          time.Time
	id            objectID
	before, after *projector.Object // nil where the object does not exist

	binds    bool // it is one of the other scheduler's bindings
	disturbs bool // it is no binding, and may change where another pod goes
}

// podIn returns nil for an object that is absent or no pod.
func podIn(object *projector.Object) *corev1.Pod {
	if object == nil || object.Kind != eventlog.KindPod {
		return nil
	}
	return projector.As[*corev1.Pod](object)
}

// movesAnything leaves out the many changes of pods that no rule reads for another pod.
func (c *change) movesAnything(specChanged bool) bool {
	if c.id.kind != eventlog.KindPod {
		return true
	}
	before, after := podIn(c.before), podIn(c.after)
	switch {
	case !takesRoom(before) && !takesRoom(after):
		return false
	case takesRoom(before) != takesRoom(after):
		return true
	default:
		return specChanged || !maps.Equal(before.Labels, after.Labels) ||
			before.Status.NominatedNodeName != after.Status.NominatedNodeName ||
			(before.DeletionTimestamp == nil) != (after.DeletionTimestamp == nil) ||
			len(before.Status.ContainerStatuses)+len(after.Status.ContainerStatuses) > 0 // only a resize has these recorded
	}
}

func takesRoom(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName+pod.Status.NominatedNodeName != "" && !trim.IsFinished(pod)
}

// node returns the node that the change is on, or "".
func (c *change) node() string {
	if c.id.kind == eventlog.KindNode {
		return c.id.key.Name
	}
	for _, pod := range []*corev1.Pod{podIn(c.after), podIn(c.before)} {
		if pod != nil && pod.Spec.NodeName != "" {
			return pod.Spec.NodeName
		}
	}
	return ""
}

// nominates returns the node to which the change nominates a pod, or "".
func (c *change) nominates() string {
	before, after := podIn(c.before), podIn(c.after)
	if before == nil || after == nil || after.Spec.NodeName != "" || after.Status.NominatedNodeName == before.Status.NominatedNodeName {
		return ""
	}
	return after.Status.NominatedNodeName
}

// rejects reports whether the change marks a pod as one that fits nowhere.
func (c *change) rejects() bool {
	before, after := podIn(c.before), podIn(c.after)
	return before != nil && after != nil && !unschedulable(before) && unschedulable(after)
}

// evicts reports whether the change marks a pod as a preemption's victim.
func (c *change) evicts() bool {
	before, after := podIn(c.before), podIn(c.after)
	return before != nil && after != nil && !preempted(before) && preempted(after)
}

func preempted(pod *corev1.Pod) bool {
	return journal.Disruption(pod) == corev1.PodReasonPreemptionByScheduler
}

func unschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// hasClaims reports whether a pod's binding may wait for volumes or devices, and so come long after its decision.
func hasClaims(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

func priorityOf(object *projector.Object) int32 { return ptr.Deref(podIn(object).Spec.Priority, 0) }
