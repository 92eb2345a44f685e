package simulate

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Cause is why the model took a pod away.
type Cause string

// The causes.
const (
	CauseEvicted     Cause = "evicted"
	CauseNodeLost    Cause = "nodeLost"
	CauseNodeDeleted Cause = "nodeDeleted"
	CausePreempted   Cause = "preempted"
	CauseJobFailed   Cause = "jobFailed"
)

// Removal is a pod that the model took away, with what its controller did about it.
// Pods that go with their node, and those that a rollout or a scale-down ends, have none.
type Removal struct {
	Pod       eventlog.Ref `json:"pod"`
	Workload  Workload     `json:"workload"`
	Node      string       `json:"node"`
	Cause     Cause        `json:"cause"`
	Preemptor eventlog.Key `json:"preemptor,omitzero"`
	// Replacement is the new pod. If there is none, Lost says why.
	Replacement eventlog.Ref `json:"replacement,omitzero"`
	Lost        string       `json:"lost,omitempty"`
}

// Removals lists them in their order, without those that were rolled back. A replacement may be removed in its turn.
// A pod that was stuck on a lost node is listed again when that node is deleted.
func (m *Model) Removals() []Removal { return m.removals }

func (m *Model) removal(pod *corev1.Pod, cause Cause) Removal {
	return Removal{Pod: eventlog.RefOf(pod), Workload: m.WorkloadOf(pod), Node: pod.Spec.NodeName, Cause: cause}
}

// waitsUntilGone reports whether a controller replaces a pod only when that is gone, and not when it is terminating.
func (m *Model) waitsUntilGone(w Workload) bool {
	return w.Kind == kindStatefulSet || w.Kind == kindJob && waitsForFailure(m.job(w))
}

// terminate starts a pod's deletion. It keeps its room until finishDeletion, which only a reachable kubelet gets to.
func (m *Model) terminate(pod *projector.Pod, cause Cause) {
	if pod.Terminating() {
		return
	}
	old := pod.Value
	terminating := *old
	terminating.DeletionTimestamp = new(metav1.NewTime(m.Now))
	m.putTrimmed(eventlog.KindPod, &terminating)
	removal := m.removal(old, cause)
	if !m.waitsUntilGone(removal.Workload) {
		m.replace(old, removal)
	}
}

// finishDeletion removes a pod, whether or not it was terminating, and has it replaced unless that has been done.
func (m *Model) finishDeletion(pod *projector.Pod, cause Cause) {
	old := pod.Value
	removal := m.removal(old, cause)
	isReplaced := pod.Terminating() && !m.waitsUntilGone(removal.Workload)
	m.Remove(pod.Ref)
	if !isReplaced && !removal.Workload.TiedToNode() {
		m.replace(old, removal)
	}
	m.deleteOwnClaims(old)
}

// discard removes a pod that its controller no longer wants.
func (m *Model) discard(pod *projector.Pod) {
	old := pod.Value
	m.Remove(pod.Ref)
	m.deleteOwnClaims(old)
}

func (m *Model) replaceVictims() {
	victims := m.victims
	m.victims = nil
	for _, v := range victims {
		removal := m.removal(v.pod, CausePreempted)
		removal.Preemptor = v.preemptor
		if m.ReplaceVictims != nil && m.ReplaceVictims(removal.Pod) && m.state.PodOf(removal.Pod) == nil {
			m.replace(v.pod, removal)
			m.deleteOwnClaims(v.pod)
		}
	}
}

// mostVictims is more pods than a node holds. A pod that preempts more is going in circles: before it is tried again,
// its victim's replacement lands where that keeps it out too, as can happen with spreading over zones.
const mostVictims = 300

// replace does what the controller of a removed pod would, and notes that.
func (m *Model) replace(old *corev1.Pod, removal Removal) {
	w := removal.Workload
	switch w.Kind {
	case kindPod:
		removal.Lost = "it has no controller, so nothing replaces it"
	case kindMirror:
		return
	case kindJob:
		removal.Lost = m.countJobFailure(w)
	case kindDeployment, kindReplicaSet, kindReplicationController, kindStatefulSet, kindDaemonSet:
	default:
		m.assumed.Insert(assumeCustomController)
	}
	if removal.Cause == CausePreempted {
		m.evicted[removal.Preemptor]++
		if m.evicted[removal.Preemptor] > mostVictims {
			removal.Lost = fmt.Sprintf("%s preempts each replacement in turn, so a real cluster would not come to rest", removal.Preemptor)
		}
	}
	if removal.Lost == "" {
		m.assumed.Insert(assumeCopies)
		removal.Replacement = m.createLike(old, m.holdsReplacement(w))
	}
	m.removals = append(m.removals, removal)
}

// createLike creates a pending copy of a pod, since templates are not recorded. A StatefulSet's keeps its name.
func (m *Model) createLike(like *corev1.Pod, held bool) eventlog.Ref {
	name := like.Name
	if m.WorkloadOf(like).Kind != kindStatefulSet {
		name = m.newName(eventlog.KindPod, like.Namespace, controllerName(like), m.newUID(like.UID))
	}
	return m.createNamed(like, name, held)
}

// PendingCopy returns a new pod like another and of its name, without adding it to the cluster.
func (m *Model) PendingCopy(like *corev1.Pod) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: like.ObjectMeta, Spec: like.Spec}
	pod.UID = m.newUID(like.UID)
	pod.CreationTimestamp = metav1.NewTime(m.Now)
	pod.DeletionTimestamp = nil
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: like.Status.QOSClass}
	return m.schedulable(pod)
}

func (m *Model) createNamed(like *corev1.Pod, name string, held bool) eventlog.Ref {
	pod := m.PendingCopy(like)
	pod.Name = name
	if m.WorkloadOf(like).Kind == kindDaemonSet && like.Spec.NodeName != "" {
		pod.Spec.Affinity = withNodeRequired(like.Spec.Affinity, nodeNamed(like.Spec.NodeName))
	}
	m.copyOwnClaims(like, pod)
	m.putTrimmed(eventlog.KindPod, withHold(pod, held))
	return eventlog.RefOf(pod)
}

// schedulable gives another scheduler's new pod to the first profile. Only a simulated log does that by itself.
func (m *Model) schedulable(pod *corev1.Pod) *corev1.Pod {
	settings := m.core.Config()
	if m.forFit || m.state.Mode() == eventlog.ModeSimulated || settings.Profile(pod.Spec.SchedulerName) != nil {
		return pod
	}
	m.assumed.Insert(assumeFirstProfile)
	changed := *pod
	changed.Spec.SchedulerName = settings.Profiles[0].Name
	return &changed
}

// newUID derives a UID that no other object has, in the form of a UUID.
func (m *Model) newUID(from types.UID) types.UID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", from, m.state.Seq()))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// newName generates a name that is free, from the first digits of a new UID.
func (m *Model) newName(kind eventlog.Kind, namespace, prefix string, uid types.UID) string {
	for {
		name := prefix[:min(len(prefix), 57)] + "-" + string(uid[:5])
		if m.state.Get(kind, eventlog.Key{Namespace: namespace, Name: name}) == nil {
			return name
		}
		uid = m.newUID(uid)
	}
}

func nodeNamed(name string) *corev1.NodeSelector {
	field := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{name}}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{field}}}}
}

func withNodeRequired(old *corev1.Affinity, required *corev1.NodeSelector) *corev1.Affinity {
	affinity := ptr.Deref(old, corev1.Affinity{})
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = required
	affinity.NodeAffinity = &nodes
	return &affinity
}

// heldGate stands for a pod that its controller has yet to create. Such a pod waits in the state behind
// this scheduling gate, so that the model need remember nothing, and a rollback or a log has all of it.
var heldGate = corev1.PodSchedulingGate{Name: "berth/not-created-yet"}

const heldReason = "not created yet: its controller waits for other pods to be ready"

func isHeld(pod *corev1.Pod) bool { return slices.Contains(pod.Spec.SchedulingGates, heldGate) }

// WhyNotCreated is empty unless the pod stands for one that its controller has yet to create.
func WhyNotCreated(pod *corev1.Pod) string {
	if isHeld(pod) {
		return heldReason
	}
	return ""
}

// withHold returns the pod with or without heldGate. It does not change the one that it is given.
func withHold(pod *corev1.Pod, held bool) *corev1.Pod {
	if isHeld(pod) == held {
		return pod
	}
	changed := *pod
	changed.Spec.SchedulingGates = slices.DeleteFunc(slices.Clone(pod.Spec.SchedulingGates), func(gate corev1.PodSchedulingGate) bool { return gate == heldGate })
	if held {
		changed.Spec.SchedulingGates = append(changed.Spec.SchedulingGates, heldGate)
	}
	return &changed
}

// release lets a held pod be scheduled.
func (m *Model) release(key eventlog.Key) {
	m.putTrimmed(eventlog.KindPod, withHold(m.state.Pod(key).Value, false))
}
