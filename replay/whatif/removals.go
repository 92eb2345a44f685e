package whatif

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// replacements ties the pods that the model removed to those that stand in for them, so that a recorded end ends the right pod.
type replacements struct {
	latest   map[eventlog.Ref]eventlog.Ref // by original pod; zero if it has none
	original map[eventlog.Ref]eventlog.Ref // by replacement
	followed int                           // how many of the model's removals these hold
}

func (s *simulation) followRemovals() {
	r := &s.replacements
	for _, removal := range s.Removals()[r.followed:] {
		original, isReplacement := r.original[removal.Pod]
		if !isReplacement {
			original = removal.Pod
		}
		r.latest[original] = removal.Replacement
		r.original[removal.Replacement] = original
	}
	r.followed = len(s.Removals())
}

// replacesVictim leaves out the recorded victims, whose replacements the record holds. A simulation of manifests
// replaces none, so neither does its replay under another configuration.
func (s *simulation) replacesVictim(victim eventlog.Ref) bool {
	was := s.record.lives[victim]
	wasVictim := was != nil && was.preempted != 0
	return !wasVictim && (s.ChangesCluster() || s.epoch.Mode != eventlog.ModeSimulated)
}

// mergeReplacements gives each pod that had to leave its node the fate of its replacement, since that is what the user asks about.
// A victim of preemption keeps its own.
func (s *simulation) mergeReplacements() {
	merged := sets.New[eventlog.Ref]()
	for _, removal := range slices.Backward(s.Removals()) {
		l := s.run.lives[removal.Pod]
		if removal.Cause == simulate.CausePreempted || merged.Has(removal.Pod) || l == nil {
			continue
		}
		merged.Insert(removal.Pod)
		replacement := s.run.lives[removal.Replacement]
		if replacement != nil {
			*l = *replacement
			delete(s.run.lives, removal.Replacement)
		} else {
			*l = life{ours: true, lost: removal.Lost}
		}
	}
}

// reportWorkloads counts the pods of each workload that the simulation took pods from, or that was added.
func (s *simulation) reportWorkloads(ctx context.Context) {
	lost := map[simulate.Workload]int{}
	counted := sets.New[eventlog.Ref]()
	for _, removal := range slices.Backward(s.Removals()) {
		count := lost[removal.Workload]
		if removal.Lost != "" && !counted.Has(removal.Pod) {
			count++
		}
		lost[removal.Workload] = count
		counted.Insert(removal.Pod)
	}
	for w, count := range lost {
		s.report.Workloads = append(s.report.Workloads, Workload{Workload: w, Count: s.Count(w), Lost: count})
	}
	slices.SortFunc(s.report.Workloads, func(a, b Workload) int { return a.Compare(b.Workload) })
	if s.applied != nil {
		s.report.Added = s.applied.Progress(ctx)
	}
}
