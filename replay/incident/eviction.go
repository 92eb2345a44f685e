package incident

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// Cause says what took a pod off its node.
type Cause string

// The causes.
const (
	CausePreemption   Cause = "preemption"
	CauseEvictionAPI  Cause = "eviction-api"
	CauseTaintManager Cause = "taint-manager"
	CausePodGC        Cause = "pod-gc"
	CauseKubelet      Cause = "kubelet"
	// CauseDeletion is a plain delete from a node that is cordoned, down or gone. Elsewhere a delete is everyday work.
	CauseDeletion Cause = "deletion"
	// CauseOther has a reason that Berth does not know, or lies in a period in which nothing was recording.
	CauseOther Cause = "other"
)

// Causes lists every cause.
var Causes = []Cause{CausePreemption, CauseEvictionAPI, CauseTaintManager, CausePodGC, CauseKubelet, CauseDeletion, CauseOther}

// causeByReason is by the reason of a pod's DisruptionTarget condition.
var causeByReason = map[string]Cause{
	corev1.PodReasonPreemptionByScheduler: CausePreemption,
	"EvictionByEvictionAPI":               CauseEvictionAPI,
	"DeletionByTaintManager":              CauseTaintManager,
	"DeletionByDeviceTaintManager":        CauseTaintManager,
	"DeletionByPodGC":                     CausePodGC,
	corev1.PodReasonTerminationByKubelet:  CauseKubelet,
}

// Eviction is one pod that was taken off its node. Its moment is the first sign that the pod was going.
type Eviction struct {
	store.Moment
	Pod      string    `json:"pod"` // namespace/name
	UID      types.UID `json:"uid"`
	Workload Workload  `json:"workload"`
	Priority int32     `json:"priority"`
	Node     string    `json:"node"`
	Place
	NodeState NodeState `json:"nodeState,omitempty"`

	Cause  Cause  `json:"cause"`
	Reason string `json:"reason,omitempty"` // in Kubernetes' words
	// Unrecorded says that it happened before its moment, while nothing was recording.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Preemptor and Decision are known only if this log's scheduler preempted.
	Preemptor string `json:"preemptor,omitempty"`
	Decision  uint64 `json:"decision,omitempty"`
	// Gang is the preemptor's group, as namespace/name.
	Gang string `json:"gang,omitempty"`

	Budgets     []Budget     `json:"budgets"`
	Replacement *Replacement `json:"replacement"`
	// Terminating says that the pod's object still exists, and waits to be removed.
	Terminating bool `json:"terminating,omitempty"`

	key       eventlog.Key
	preemptor Workload
}

// How says in a few words how the pod went, such as "preempted for shop/report".
func (e *Eviction) How() string {
	switch {
	case e.Gang != "":
		return "preempted for the gang " + e.Gang
	case e.Preemptor != "":
		return "preempted for " + e.Preemptor
	case e.Cause == CausePreemption:
		return "preempted by no decision in this log"
	case e.Cause == CauseEvictionAPI && e.NodeState == NodeCordoned:
		return "drained through the Eviction API"
	case e.Cause == CauseDeletion:
		return "deleted while its node was " + string(e.NodeState)
	case e.Cause == CauseOther && e.Reason == "":
		return "gone while nothing was recording"
	case e.Cause == CauseOther, e.Cause == CauseKubelet:
		return causeWords[e.Cause] + " (" + e.Reason + ")"
	default:
		return causeWords[e.Cause]
	}
}

var causeWords = map[Cause]string{
	CausePreemption:   "preempted",
	CauseEvictionAPI:  "evicted through the Eviction API",
	CauseTaintManager: "evicted by the taint manager",
	CausePodGC:        "removed by the pod garbage collector",
	CauseKubelet:      "evicted by the kubelet",
	CauseDeletion:     "deleted",
	CauseOther:        "evicted for another cause",
}

// evictionFinder finds the evictions of a walk, and keeps their replacements up to date.
type evictionFinder struct {
	budgets      budgets
	replacements replacements
}

func (f *evictionFinder) begin(state *projector.State) {
	f.budgets.begin(state)
	f.replacements.begin()
}

// see returns the eviction that a step shows, or nil.
func (f *evictionFinder) see(s *step) *Eviction {
	f.budgets.see(s)
	f.replacements.see(s)
	if !s.podEnded() || s.oldPod.Node() == "" {
		return nil
	}
	pod := s.lastPod()
	node := s.state.Node(s.oldPod.Node())
	cause, reason := causeOf(s, stateOf(node))
	if cause == "" {
		return nil
	}
	e := &Eviction{
		Moment: s.moment(), Pod: s.observed.String(), UID: pod.UID, Workload: workloadOf(pod), Priority: corev1helpers.PodPriority(pod),
		Node: s.oldPod.Node(), Place: placeOf(node), NodeState: stateOf(node),
		Cause: cause, Reason: reason, Unrecorded: s.late(), key: s.observed.Key,
	}
	decision := s.oldPod.Eviction
	if decision != nil && cause == CausePreemption {
		e.Preemptor = decision.Pod.String()
		e.Decision = decision.Seq
		e.preemptor = Workload{Kind: kindPod, Key: decision.Pod.Key}
		preemptor := s.state.Pod(decision.Pod.Key)
		if preemptor != nil {
			e.preemptor = workloadOf(preemptor.Value)
		}
		if preemptor != nil && preemptor.Group != nil && decision.Run != 0 {
			e.Gang = preemptor.Group.Key.String()
			e.preemptor = Workload{Kind: kindPodGroup, Key: preemptor.Group.Key.Key}
		}
	}
	e.Budgets = f.budgets.of(pod, cause)
	f.replacements.await(e, pod)
	return e
}

// causeOf returns "" for a pod that ends in an everyday way.
func causeOf(s *step, node NodeState) (cause Cause, reason string) {
	pod := s.lastPod()
	disruption := journal.Disruption(pod)
	// The kubelet gives a failed pod a reason when it evicts or refuses it, and when the pod's own deadline has passed.
	failedByKubelet := pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded"
	deleted := s.pod == nil || pod.DeletionTimestamp != nil
	switch {
	case failedByKubelet && (disruption == "" || causeByReason[disruption] == CauseKubelet):
		return CauseKubelet, pod.Status.Reason
	case causeByReason[disruption] != "":
		return causeByReason[disruption], disruption
	case disruption != "":
		return CauseOther, disruption
	case deleted && s.oldPod.Eviction != nil && !s.oldPod.Requeuing():
		return CausePreemption, ""
	case !deleted || node == NodeUsable || staysWithNode(pod):
		return "", ""
	case s.pod == nil && s.late():
		return CauseOther, ""
	default:
		return CauseDeletion, ""
	}
}

// isTerminatingIn reports whether a state still holds the victim, while its deletion is under way.
func (e *Eviction) isTerminatingIn(state *projector.State) bool {
	pod := state.Pod(e.key)
	return pod != nil && pod.UID == e.UID && !pod.Finished()
}

// Sequel says in a few words what became of the replacement.
func (e *Eviction) Sequel() string {
	r := e.Replacement
	switch {
	case r == nil && e.Workload.Kind == kindPod:
		return "none, it has no controller"
	case r == nil && e.Terminating && (e.Workload.Kind == kindStatefulSet || e.Workload.Kind == kindDaemonSet):
		return "none, the pod is still terminating"
	case r == nil:
		return "none"
	case r.Deleted:
		return r.Pod + ", deleted before it was bound"
	case r.Node == "":
		return r.Pod + ", pending"
	default:
		return fmt.Sprintf("%s on %s after %s", r.Pod, r.Node, lengthText(time.Duration(r.AfterSeconds*float64(time.Second))))
	}
}
