package incident

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/replay/manifest"
)

// Replacement is the pod that took a victim's place.
type Replacement struct {
	Pod string    `json:"pod"` // namespace/name
	UID types.UID `json:"uid"`
	// Node is empty if it has not been bound. It is then pending, unless it is Deleted.
	Node    string `json:"node,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	// AfterSeconds runs from the eviction to the replacement's binding.
	AfterSeconds float64 `json:"afterSeconds,omitempty"`
}

// vacancy is what a victim and its replacement have in common. Kubernetes does not link the two.
type vacancy struct {
	owner types.UID
	// identity tells apart the pods that are not interchangeable: by name, by node or by a Job's index.
	identity string
}

func vacancyOf(pod *corev1.Pod) vacancy {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner == nil || owner.Kind == kindStatefulSet || owner.Kind == kindNode:
		return vacancy{identity: pod.Namespace + "/" + pod.Name}
	case owner.Kind == kindDaemonSet:
		return vacancy{owner: owner.UID, identity: manifest.DaemonNode(pod)}
	default:
		return vacancy{owner: owner.UID, identity: pod.Labels[batchv1.JobCompletionIndexAnnotation]}
	}
}

// replacements gives each new pod to the oldest victim whose vacancy it fills.
type replacements struct {
	unfilled map[vacancy][]*Eviction
	unbound  map[types.UID]*Eviction // by the UID of the replacement
}

func (r *replacements) begin() {
	r.unfilled = map[vacancy][]*Eviction{}
	r.unbound = map[types.UID]*Eviction{}
}

func (r *replacements) await(e *Eviction, victim *corev1.Pod) {
	v := vacancyOf(victim)
	r.unfilled[v] = append(r.unfilled[v], e)
}

// settled reports whether every victim has a replacement, and none of those is pending.
func (r *replacements) settled() bool { return len(r.unfilled)+len(r.unbound) == 0 }

func (r *replacements) see(s *step) {
	if r.settled() || s.pod == nil && s.oldPod == nil {
		return
	}
	if s.podCreated() {
		r.fill(s.pod.Value)
	}
	e := r.unbound[s.observed.UID]
	switch {
	case e == nil:
	case s.lastPod().Spec.NodeName != "":
		e.Replacement.Node = s.lastPod().Spec.NodeName
		e.Replacement.AfterSeconds = s.Time.Sub(e.Time).Seconds()
		delete(r.unbound, s.observed.UID)
	case s.podEnded():
		e.Replacement.Deleted = true
		delete(r.unbound, s.observed.UID)
	}
}

func (r *replacements) fill(pod *corev1.Pod) {
	v := vacancyOf(pod)
	victims := r.unfilled[v]
	if len(victims) == 0 {
		return
	}
	victims[0].Replacement = &Replacement{Pod: pod.Namespace + "/" + pod.Name, UID: pod.UID}
	r.unbound[pod.UID] = victims[0]
	r.unfilled[v] = victims[1:]
	if len(victims) == 1 {
		delete(r.unfilled, v)
	}
}
