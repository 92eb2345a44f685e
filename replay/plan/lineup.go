package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// lineUp is waiting replicas in an order in which each run of them fills one new node. If the nodes come one at a time,
// and each run is created as its node comes, the scheduler has only one place for each pod. So the scores do not matter.
type lineUp struct {
	pods   []*projector.Pod
	shapes []int
	counts []int // of the pods for each node
	cost   float64
}

// scaleInLine holds back the replicas that do not fit as things are, and scales their workloads up as each node comes.
// It is for the pods that are pending already and for the new workloads of the manifests. It returns what it applied.
func (r *growRun) scaleInLine(pending []*projector.Pod) []eventlog.Object {
	objects := r.plan.query.Objects
	scaledDown := r.scaleDown(pending)
	unborn := map[eventlog.Key]*corev1.Pod{}
	for _, pod := range scaledDown {
		unborn[eventlog.KeyOf(pod)] = pod
	}
	for _, object := range objects {
		pod, isPod := object.(*corev1.Pod)
		if isPod && len(r.PodsOf(r.WorkloadOf(pod))) == 0 {
			unborn[eventlog.KeyOf(pod)] = pod
		}
	}
	r.grow()

	began := r.begin()
	r.apply(objects)
	r.scaleUp(scaledDown)
	line := r.bestLineUp(func(pod *projector.Pod) bool { return unborn[pod.Key] != nil })
	var later []*corev1.Pod
	isLater := map[eventlog.Object]bool{}
	for _, pod := range line.pods {
		later = append(later, unborn[pod.Key])
		isLater[unborn[pod.Key]] = true
	}
	r.rollback(began)

	first := slices.DeleteFunc(slices.Clone(objects), func(object eventlog.Object) bool { return isLater[object] })
	r.apply(first)
	r.scaleUp(slices.DeleteFunc(scaledDown, func(pod *corev1.Pod) bool { return isLater[pod] }))
	for i, shape := range line.shapes {
		r.addAll([]int{shape})
		r.scaleUp(later[:line.counts[i]])
		later = later[line.counts[i]:]
	}
	return first
}

// scaleDown takes pending replicas away, which are the first that a controller deletes. It returns the pods that
// scaling up again makes.
func (r *growRun) scaleDown(pending []*projector.Pod) (successors []*corev1.Pod) {
	stated := map[simulate.Workload]bool{}
	for _, object := range r.plan.query.Objects {
		if pod, isPod := object.(*corev1.Pod); isPod {
			stated[r.WorkloadOf(pod)] = true
		}
	}
	seen := map[simulate.Workload]bool{}
	for _, pod := range pending {
		w := r.WorkloadOf(pod.Value)
		if seen[w] || stated[w] || !r.canRequeue(pod) {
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

func (r *growRun) scaleUp(pods []*corev1.Pod) {
	for _, pod := range pods {
		r.take(Step{Action: ActionScale, Workload: r.WorkloadOf(pod), created: pod})
	}
	r.wait()
}

// bestLineUp lines up the waiting replicas for which takes is true.
func (r *growRun) bestLineUp(takes func(*projector.Pod) bool) *lineUp {
	const mostPods = 10_000
	waiting := slices.DeleteFunc(r.waiting(), func(pod *projector.Pod) bool { return !r.canRequeue(pod) || !takes(pod) })
	if len(waiting) == 0 || len(waiting) > mostPods {
		return &lineUp{}
	}
	slices.SortFunc(waiting, func(a, b *projector.Pod) int { return cmp.Compare(a.Since, b.Since) })
	return r.newMixer(waiting).search()
}
