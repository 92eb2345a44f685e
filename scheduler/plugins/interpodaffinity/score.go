package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (p plugin) PreScore(in framework.Input) framework.Scoring {
	s := newSubject(in)
	if len(s.terms.Preferred) == 0 && (p.ignoreExisting || len(in.Cluster.WithTerms()) == 0) {
		return framework.Scoring{}
	}
	var all tallies
	for i := range s.terms.Preferred {
		term := &s.terms.Preferred[i]
		for _, cohort := range s.selected(term) {
			all.of(in.Cluster, term.TopologyKey).add(cohort, term.Weight)
		}
	}
	hear := func(cohort *cluster.Cohort, term *cluster.Term, weight int64) {
		if weight != 0 && in.Cluster.Matches(term, cohort.Namespace, in.Pod.Cohort) {
			all.of(in.Cluster, term.TopologyKey).add(cohort, weight)
		}
	}
	for _, cohort := range in.Cluster.WithTerms() {
		for i := range cohort.Terms.Affinity {
			hear(cohort, &cohort.Terms.Affinity[i], p.hardWeight)
		}
		for i := range cohort.Terms.Preferred {
			hear(cohort, &cohort.Terms.Preferred[i], cohort.Terms.Preferred[i].Weight)
		}
	}
	if all = slices.DeleteFunc(all, func(t *tally) bool { return t.pods == 0 }); len(all) == 0 {
		return framework.Scoring{}
	}
	return framework.Scoring{Scorer: scorer(all)}
}

type scorer tallies

func (s scorer) sum(slot int32) (sum int64) {
	for _, t := range s {
		if domain := t.Domain[slot]; domain >= 0 {
			sum += int64(t.sums[domain])
		}
	}
	return sum
}

func (s scorer) Score(nodes cluster.Set, scores []int64) {
	for i, slot := range nodes.Slots {
		scores[i] = s.sum(slot)
	}
	least, most := slices.Min(scores), slices.Max(scores)
	for i, raw := range scores {
		// Dividing first loses a little, as it does in kube-scheduler: 29 of 100 gives 28.
		scores[i] = int64(framework.MaxScore * (float64(raw-least) / float64(max(most-least, 1))))
	}
}
