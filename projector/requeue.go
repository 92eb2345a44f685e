package projector

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
)

// A victim that is not bound yet can be requeued: its binding is withdrawn, and the pod is not deleted. It is marked
// like any other victim, so its preemptor waits and nobody deletes it meanwhile. The mark ends with the outcome of the
// victim's own binding. If that failed, the room is free in the same event. If it landed after all, the pod is no victim
// any more, and the preemptor decides again.

// Requeuing reports whether the pod is a victim whose binding is being withdrawn.
func (p *Pod) Requeuing() bool { return p.Eviction != nil && p.Eviction.requeues(p.Key) }

func (o *Open) requeues(pod eventlog.Key) bool {
	return slices.ContainsFunc(o.Requeued, func(victim eventlog.Ref) bool { return victim.Key == pod })
}

// withdrawRequeued withdraws the bindings of the victims that a preemption has just marked, and does not delete.
func (s *State) withdrawRequeued(preemption *Open) {
	for _, ref := range preemption.Requeued {
		if victim := s.Pod(ref.Key); victim != nil && victim.Eviction == preemption && victim.Placement != nil {
			s.saveOpen(victim.Placement)
			victim.Placement.Withdrawn = true
			s.markDirty(entryID{table: tableOpen, seq: victim.Placement.Seq})
		}
	}
}

// endRequeuing takes the mark off the pod of a binding, and reports whether it had one.
func (s *State) endRequeuing(binding *Open) bool {
	pod := s.PodOf(binding.Pod)
	if binding.Action != eventlog.ActionBind || pod == nil || !pod.Requeuing() {
		return false
	}
	s.releaseOn(pod.Eviction, pod.Object)
	return true
}
