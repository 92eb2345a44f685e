package incident

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// revisions is what is known of the templates from which a workload's pods are made.
type revisions struct {
	newest string
	// number is the revision number of a Deployment's newest ReplicaSet. If the log has that, pods need not tell.
	number  int
	created time.Time      // of the pod or ReplicaSet from which the newest was guessed
	pods    map[string]int // those that are not going, by revision
}

// workloadWatcher tells of rollouts, and of workloads that are created, scaled or deleted. It finds a rollout by a
// Deployment's ReplicaSets, which works when no pod can be created, and by the pods, which works for any controller and log.
type workloadWatcher struct {
	query     *Query
	timeline  *timeline
	revisions map[Workload]*revisions
	deleted   map[Workload]bool
}

func (w *workloadWatcher) begin(state *projector.State) {
	w.revisions = map[Workload]*revisions{}
	w.deleted = map[Workload]bool{}
	for pod := range state.Pods() {
		revision := simulate.RevisionHash(pod.Value)
		if revision != "" && !ending(pod) {
			w.addPod(pod, revision, true)
		}
	}
	for object := range state.Objects(eventlog.KindReplicaSet) {
		w.addSet(projector.As[*appsv1.ReplicaSet](object))
	}
}

func (w *workloadWatcher) of(workload Workload) *revisions {
	r := w.revisions[workload]
	if r == nil {
		r = &revisions{pods: map[string]int{}}
		w.revisions[workload] = r
	}
	return r
}

// addPod reports whether the pod begins a rollout. One that was only found, and not seen being created, begins none.
func (w *workloadWatcher) addPod(pod *projector.Pod, revision string, found bool) (begins bool) {
	r := w.of(workloadOf(pod.Value))
	// During a rollout an old revision may still replace a pod. It then has others.
	isNews := r.number == 0 && r.pods[revision] == 0 && revision != r.newest
	r.pods[revision]++
	if found {
		r.guess(revision, pod.Value.CreationTimestamp.Time)
		return false
	}
	begins = isNews && r.newest != ""
	if isNews {
		r.newest = revision
	}
	return begins
}

// guess takes the revision of the youngest pod or ReplicaSet for the newest.
func (r *revisions) guess(revision string, created time.Time) {
	younger := created.After(r.created) || created.Equal(r.created) && revision > r.newest
	if r.number == 0 && younger {
		r.newest = revision
		r.created = created
	}
}

// addSet is for a ReplicaSet that was only found, and not seen being created.
func (w *workloadWatcher) addSet(set *appsv1.ReplicaSet) {
	r := w.of(workloadOfSet(set))
	revision := set.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	r.guess(revision, set.CreationTimestamp.Time)
	number := trim.RevisionNumber(set)
	if number > r.number {
		r.newest = revision
		r.number = number
	}
}

func (w *workloadWatcher) seePod(s *step) {
	arrived := s.oldPod == nil && !ending(s.pod)
	if !arrived && !s.podEnded() {
		return
	}
	pod := s.lastPod()
	revision := simulate.RevisionHash(pod)
	if revision == "" {
		return
	}
	if !arrived {
		w.of(workloadOf(pod)).pods[revision]--
		return
	}
	begins := w.addPod(s.pod, revision, s.listing)
	if begins {
		w.note(s, TopicRollout, workloadOf(pod), pod.Labels, revision)
	}
}

func (w *workloadWatcher) seeReplicaSet(s *step) {
	if s.object == nil {
		return
	}
	before := projector.As[*appsv1.ReplicaSet](s.old)
	set := projector.As[*appsv1.ReplicaSet](s.object)
	workload := workloadOfSet(set)
	if s.listing || workload.Kind != kindDeployment {
		w.addSet(set)
		w.seeController(s)
		return
	}
	// A rollback gives an old ReplicaSet the next revision number. One that had no number was logged by an older scheduler.
	if before != nil && trim.RevisionNumber(before) == 0 {
		w.addSet(set)
		return
	}
	r := w.of(workload)
	number := trim.RevisionNumber(set)
	if number > 0 && number <= r.number {
		return
	}
	revision := set.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if r.newest != "" && r.newest != revision {
		w.note(s, TopicRollout, workload, set.Labels, revision)
	}
	r.newest = revision
	r.number = trim.RevisionNumber(set)
}

// seeController is for the object that people edit: a Deployment, a StatefulSet, a DaemonSet or a ReplicaSet of its own.
func (w *workloadWatcher) seeController(s *step) {
	if s.listing {
		return
	}
	workload := Workload{Kind: s.observed.Kind.String(), Key: s.observed.Key}
	was, oldLabels := replicasOf(s.old)
	is, labels := replicasOf(s.object)
	switch {
	case s.old == nil && s.late() && w.revisions[workload] != nil:
		// A newer scheduler records kinds that the last one did not.
	case s.old == nil:
		w.note(s, TopicCreated, workload, labels, "")
	case s.object == nil:
		w.note(s, TopicDeleted, workload, oldLabels, "")
		w.deleted[workload] = true
		// A successor of the same name begins afresh, though the old pods may still be there.
		w.revisions[workload] = &revisions{pods: w.of(workload).pods}
	case was != nil && is != nil && *was != *is:
		w.note(s, TopicScaled, workload, labels, fmt.Sprintf("from %d to %d", *was, *is))
	}
}

// replicasOf also returns the labels that the controller's pods are known to have.
func replicasOf(object *projector.Object) (replicas *int32, podLabels map[string]string) {
	switch value := projector.As[eventlog.Object](object).(type) {
	case *appsv1.Deployment:
		return value.Spec.Replicas, value.Spec.Template.Labels
	case *appsv1.DaemonSet:
		return nil, value.Spec.Template.Labels
	case *appsv1.StatefulSet:
		return value.Spec.Replicas, matchLabels(value.Spec.Selector)
	case *appsv1.ReplicaSet:
		return value.Spec.Replicas, matchLabels(value.Spec.Selector)
	case *corev1.ReplicationController:
		return value.Spec.Replicas, value.Spec.Selector
	}
	return nil, nil
}

func matchLabels(selector *metav1.LabelSelector) map[string]string {
	return ptr.Deref(selector, metav1.LabelSelector{}).MatchLabels
}

func (w *workloadWatcher) note(s *step, topic Topic, workload Workload, podLabels map[string]string, detail string) {
	o := occurrence{Moment: s.moment(), late: s.late(), workload: workload, detail: detail}
	if s.pod != nil {
		o.pod = s.pod.Ref
	}
	if w.query.keepsWorkload(workload, podLabels) {
		w.timeline.add(topic, "", o)
	}
}

// progress says how far the rollout of a revision has come by the end of the walk.
func (w *workloadWatcher) progress(workload Workload, revision string) string {
	r := w.of(workload)
	total := 0
	for _, pods := range r.pods {
		total += pods
	}
	switch {
	case revision != r.newest:
		return "a later one replaced it"
	case total == 0:
		return "it has no pods"
	default:
		return fmt.Sprintf("%d of %s new", r.pods[revision], words.Plural(total, "pod"))
	}
}
