package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// mostHeldPods bounds the pods that an attempt holds back.
const mostHeldPods = 10_000

// heldPods are pods that do not exist for now, and that an operator can create one by one.
type heldPods struct {
	inOrder []*corev1.Pod
	byKey   map[eventlog.Key]*corev1.Pod
}

// holdBack scales away the pending replicas, and leaves out of the manifests the pods of new workloads that can be
// scaled, and those with no controller. It applies the rest, adds nodes for it, and returns it too.
func (r *growRun) holdBack(pending []*projector.Pod) (held *heldPods, applied []eventlog.Object) {
	held = &heldPods{byKey: map[eventlog.Key]*corev1.Pod{}}
	stated := map[simulate.Workload]bool{}
	var unborn []*corev1.Pod
	for _, object := range r.sortManifests(largestFirst) {
		pod, isPod := object.(*corev1.Pod)
		if isPod {
			stated[r.WorkloadOf(pod)] = true
		}
		if isPod && len(unborn) < mostHeldPods && r.canComeLater(pod) {
			unborn = append(unborn, pod)
		} else {
			applied = append(applied, object)
		}
	}
	pending = slices.DeleteFunc(slices.Clone(pending), func(pod *projector.Pod) bool { return stated[r.WorkloadOf(pod.Value)] })
	held.inOrder = append(r.scaleDown(pending[:min(len(pending), mostHeldPods)]), unborn...)
	for _, pod := range held.inOrder {
		held.byKey[eventlog.KeyOf(pod)] = pod
	}
	r.apply(applied)
	r.wait()
	r.grow()
	return held, applied
}

// canComeLater is for a pod of the manifests.
func (r *growRun) canComeLater(pod *corev1.Pod) bool {
	w := r.WorkloadOf(pod)
	isNew := r.state.Pod(eventlog.KeyOf(pod)) == nil && len(r.PodsOf(w)) == 0
	needsNode := pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0
	return (isReplica(w) || w.Kind == "Pod") && isNew && needsNode && eventlog.GroupOf(pod).IsZero()
}

// scaleDown takes pending replicas away, which are the first that a controller deletes. It returns the pods that
// scaling up again makes.
func (r *growRun) scaleDown(pending []*projector.Pod) (successors []*corev1.Pod) {
	seen := map[simulate.Workload]bool{}
	for _, pod := range pending {
		w := r.WorkloadOf(pod.Value)
		if seen[w] || !r.canRequeue(pod) {
			continue
		}
		seen[w] = true
		pods := r.PodsOf(w)
		if slices.ContainsFunc(pods, func(other *projector.Pod) bool { return !r.scalesLike(other, pod) }) {
			continue
		}
		step := Step{Action: ActionScale, Workload: w}
		for _, replica := range pods {
			if replica.Pending() {
				step.deleted = append(step.deleted, replica.Ref)
				successors = append(successors, r.PendingCopy(replica.Value))
			}
		}
		r.take(step)
	}
	return successors
}

// scalesLike reports whether two pods of a workload are of one revision, and would come and go with nothing else.
// A Deployment that is rolling shares a change of its size between its revisions.
func (r *growRun) scalesLike(pod, other *projector.Pod) bool {
	sameRevision := simulate.RevisionHash(pod.Value) == simulate.RevisionHash(other.Value)
	isGated := pod.Pending() && !r.isWanted(pod)
	return sameRevision && !isGated && !pod.Terminating() && !simulate.HasOwnClaims(pod.Value)
}

// create takes a step for each workload's run of held pods. The scheduler tries them at the next wait.
func (r *growRun) create(pods ...*corev1.Pod) {
	for len(pods) > 0 {
		step := Step{Action: ActionScale, Workload: r.WorkloadOf(pods[0])}
		if !isReplica(step.Workload) {
			step.Action = ActionApply
		}
		count := 1
		for count < len(pods) && r.WorkloadOf(pods[count]) == step.Workload {
			count++
		}
		step.created = slices.Clone(pods[:count])
		r.take(step)
		pods = pods[count:]
	}
}
