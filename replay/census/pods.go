package census

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// noAttempt begins the reason of a pod that was tried only for this census.
const noAttempt = "no attempt on record"

// Pod is a pod that has a node, or has finished.
type Pod struct {
	eventlog.Ref
	Node     string                        `json:"node"`
	Status   string                        `json:"status"` // Binding, Bound, Running, Preempted, Terminating, Succeeded or Failed
	Priority int32                         `json:"priority"`
	Requests map[corev1.ResourceName]int64 `json:"requests"` // cpu is in millicores
}

// Pending is a pod that still needs a node.
type Pending struct {
	eventlog.Ref
	Priority      int32                         `json:"priority"`
	Requests      map[corev1.ResourceName]int64 `json:"requests"`
	WaitSeconds   float64                       `json:"waitSeconds"` // since it was created; 0 if that is not known
	Reason        string                        `json:"reason"`
	NominatedNode string                        `json:"nominatedNode,omitempty"`
	LastDecision  uint64                        `json:"lastDecision,omitempty"`
	Group         eventlog.GroupKey             `json:"group,omitzero"`
	HeldNode      string                        `json:"heldNode,omitempty"` // where room is held for it as pods leave
	Workload      WorkloadName                  `json:"workload,omitzero"`
}

// Why is the Reason in brief, and is equal for pods that the nodes which they are meant for refuse alike.
func (p *Pending) Why() string {
	switch {
	case !p.Group.IsZero() && strings.Contains(p.Reason, p.Group.String()):
		return "waiting with the gang " + p.Group.String()
	case p.NominatedNode != "":
		return "nominated to a node, where victims have yet to leave"
	case strings.HasPrefix(p.Reason, noAttempt+"; it would "):
		return noAttempt
	}
	return strings.Join(OwnReasons(strings.TrimPrefix(p.Reason, noAttempt+"; ")), ", ")
}

func podOf(core *scheduler.Core, pod *projector.Pod) Pod {
	return Pod{
		Ref: pod.Ref, Node: cmp.Or(pod.Node(), pod.Value.Spec.NodeName), Status: statusOf(pod),
		Priority: corev1helpers.PodPriority(pod.Value), Requests: core.Requests(pod.Key),
	}
}

func statusOf(pod *projector.Pod) string {
	switch {
	case pod.Finished():
		return string(pod.Value.Status.Phase)
	case pod.Preempted():
		return "Preempted"
	case pod.Terminating():
		return "Terminating"
	case pod.Placement != nil:
		return "Binding"
	case pod.Value.Status.Phase == corev1.PodRunning:
		return "Running"
	default:
		return "Bound"
	}
}

func pendingOf(core *scheduler.Core, pod *projector.Pod, now time.Time, groups groupReasons) Pending {
	return Pending{
		Ref: pod.Ref, Priority: corev1helpers.PodPriority(pod.Value), Requests: core.Requests(pod.Key),
		WaitSeconds: secondsSince(pod.Value.CreationTimestamp.Time, now),
		Reason:      reasonOf(core, pod, groups), NominatedNode: pod.Nominated, LastDecision: pod.Last.Seq,
		Group: core.GroupOf(pod.Key), HeldNode: pod.Held,
	}
}

func reasonOf(core *scheduler.Core, pod *projector.Pod, groups groupReasons) string {
	switch gate := core.Gate(pod.Key); {
	case pod.Terminating():
		return "being deleted"
	case gate != "":
		return gate
	case core.Readiness(pod.Key) == scheduler.NotReady:
		return "waits for another scheduler, " + pod.Value.Spec.SchedulerName
	case pod.Reason() != "":
		return pod.Reason()
	case !core.GroupOf(pod.Key).IsZero():
		return groups.of(core, pod.Group)
	case pod.Last.Seq != 0:
		return "lost its nomination to a more important pod"
	}
	// With no decision to quote, the pod is tried on this state.
	d, _, _ := core.Decide(pod.Key, nil)
	switch {
	case d == nil:
		return noAttempt
	case d.Action == eventlog.ActionBind:
		return noAttempt + "; it would fit on " + d.Node
	case d.Action == eventlog.ActionPreempt:
		return noAttempt + "; it would preempt on " + d.Node
	default:
		return noAttempt + "; " + d.Message
	}
}
