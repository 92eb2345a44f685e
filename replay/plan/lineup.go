package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/projector"
)

// lineUp is waiting pods in an order in which each run of them fills one new node. If the nodes come one at a time,
// and each run is created as its node comes, the scheduler has only one place for each pod. So the scores do not matter.
type lineUp struct {
	runs [][]*projector.Pod
	// shapes has the node for each run.
	shapes []int
	placed int
	cost   float64
}

// tryHeld creates the held pods, and lines up those that then wait. It must be called in a trial.
func (r *growRun) tryHeld(held *heldPods) *lineUp {
	r.create(held.inOrder...)
	r.wait()
	waiting := slices.DeleteFunc(r.waiting(), func(pod *projector.Pod) bool { return held.byKey[pod.Key] == nil || r.value(pod) == 0 })
	if len(waiting) == 0 {
		return &lineUp{}
	}
	slices.SortFunc(waiting, func(a, b *projector.Pod) int { return cmp.Compare(a.Since, b.Since) })
	return r.newMixer(waiting).search()
}

// createInLine creates the held pods that fit as things are, and then the others as each node comes.
func (r *growRun) createInLine(held *heldPods) {
	began := r.begin()
	line := r.tryHeld(held)
	runs := make([][]*corev1.Pod, len(line.runs))
	isLater := map[*corev1.Pod]bool{}
	for i, run := range line.runs {
		for _, pod := range run {
			runs[i] = append(runs[i], held.byKey[pod.Key])
			isLater[held.byKey[pod.Key]] = true
		}
	}
	r.rollback(began)

	r.create(slices.DeleteFunc(slices.Clone(held.inOrder), func(pod *corev1.Pod) bool { return isLater[pod] })...)
	r.wait()
	for i, shape := range line.shapes {
		r.addAll([]int{shape})
		r.create(runs[i]...)
		r.wait()
	}
}
