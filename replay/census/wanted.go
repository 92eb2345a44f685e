package census

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// countWanted works out what the controller wants, and how much of that it has not created.
func (w *Workload) countWanted(state *projector.State, pods []*projector.Pod) {
	owner := store.Owner{Kind: w.Kind, Name: w.Name}
	active := w.Placed + w.Pending
	switch object := controller(state, w.Namespace, owner).(type) {
	case *appsv1.ReplicaSet:
		w.want(replicas(object.Spec.Replicas), active)
		w.noteRefusal(object)
	case *corev1.ReplicationController:
		w.want(replicas(object.Spec.Replicas), active)
	case *appsv1.StatefulSet:
		// A replacement takes the same name, so it cannot be created while the old pod terminates.
		w.want(replicas(object.Spec.Replicas), active+len(w.Terminating))
	case *appsv1.DaemonSet:
		w.wantDaemons(state, object, pods)
	case *batchv1.Job:
		w.want(activeWanted(object, pods, active), active)
	case *appsv1.Deployment:
		w.want(replicas(object.Spec.Replicas), active)
		_, missing := w.readReplicaSets(state, pods)
		// A rollout's new pods are wanted on top of the old ones, so they may be missing although the total is reached.
		w.NeverCreated = new(max(*w.NeverCreated, missing))
	case nil:
		w.wantFromReplicaSets(state, pods)
	}
}

func replicas(n *int32) int { return int(ptr.Deref(n, 1)) }

func (w *Workload) want(wanted, created int) {
	w.Wanted = new(wanted)
	w.NeverCreated = new(max(0, wanted-created))
}

// wantFromReplicaSets is for a Deployment that the log does not hold.
func (w *Workload) wantFromReplicaSets(state *projector.State, pods []*projector.Pod) {
	wanted, missing := w.readReplicaSets(state, pods)
	if wanted > 0 {
		w.want(wanted, wanted-missing)
		w.FromReplicaSets = true
	}
}

// readReplicaSets notes the refusals and the rollout of the workload's ReplicaSets. It returns the pods that they want, and lack.
func (w *Workload) readReplicaSets(state *projector.State, pods []*projector.Pod) (wanted, missing int) {
	active, placed := map[string]int{}, map[string]int{}
	for _, pod := range pods {
		if pod.Finished() || pod.Value.DeletionTimestamp != nil {
			continue
		}
		set := store.OwnerOf(pod.Value).Name
		active[set]++
		if !pod.Pending() {
			placed[set]++
		}
	}
	sets := w.replicaSets(state)
	for _, set := range sets {
		wanted += replicas(set.Spec.Replicas)
		missing += max(0, replicas(set.Spec.Replicas)-active[set.Name])
		w.noteRefusal(set)
	}
	if len(sets) > 1 {
		newest := slices.MaxFunc(sets, compareRevisions).Name
		if active[newest] < w.Placed+w.Pending {
			w.Rollout = &Rollout{ReplicaSet: newest, Placed: placed[newest]}
		}
	}
	return wanted, missing
}

func (w *Workload) replicaSets(state *projector.State) (sets []*appsv1.ReplicaSet) {
	for object := range state.Objects(eventlog.KindReplicaSet) {
		if object.Namespace != w.Namespace {
			continue
		}
		if set := projector.As[*appsv1.ReplicaSet](object); store.OwnerOf(set) == (store.Owner{Kind: w.Kind, Name: w.Name}) {
			sets = append(sets, set)
		}
	}
	return sets
}

// compareRevisions falls back on the time of creation, since older logs have no revisions.
func compareRevisions(a, b *appsv1.ReplicaSet) int {
	return cmp.Or(cmp.Compare(trim.RevisionNumber(a), trim.RevisionNumber(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
}

func (w *Workload) noteRefusal(set *appsv1.ReplicaSet) {
	reason, refused := CreationRefused(set)
	if refused {
		w.Refusals = append(w.Refusals, Refusal{ReplicaSet: set.Name, Reason: reason})
	}
}

// CreationRefused reports whether the API server refuses a ReplicaSet's pods, as it does past a quota.
func CreationRefused(set *appsv1.ReplicaSet) (reason string, refused bool) {
	for _, c := range set.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason != "FailedDelete" {
			return c.Reason, true
		}
	}
	return "", false
}

// wantDaemons counts node by node, since a pod may stay on a node that would get no new one.
func (w *Workload) wantDaemons(state *projector.State, set *appsv1.DaemonSet, pods []*projector.Pod) {
	hasPod := map[string]bool{}
	for _, pod := range pods {
		hasPod[manifest.DaemonNode(pod.Value)] = true
	}
	var wanted, created int
	for object := range state.Objects(eventlog.KindNode) {
		// An error means that the pod is wanted, and names a class that was not passed here.
		pod, err := manifest.DaemonPod(set, projector.As[*corev1.Node](object), nil)
		if pod == nil && err == nil {
			continue
		}
		wanted++
		if hasPod[object.Name] {
			created++
		}
	}
	w.want(wanted, created)
}

// activeWanted returns how many pods a Job wants at once.
func activeWanted(job *batchv1.Job, pods []*projector.Pod, active int) int {
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Status == corev1.ConditionTrue })
	if ended || ptr.Deref(job.Spec.Suspend, false) {
		return 0
	}
	succeeded := 0
	for _, pod := range pods {
		if pod.Value.Status.Phase == corev1.PodSucceeded {
			succeeded++
		}
	}
	switch parallelism := replicas(job.Spec.Parallelism); {
	case job.Spec.Completions != nil:
		return max(0, min(parallelism, int(*job.Spec.Completions)-succeeded))
	case succeeded > 0:
		return active // without completions, no pod is started after the first success
	default:
		return parallelism
	}
}
