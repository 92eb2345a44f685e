package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (p plugin) PreScore(in framework.Input) framework.Scoring {
	s := newIncoming(in)
	if len(s.terms.Preferred) == 0 && p.ignoreExisting {
		return framework.Scoring{}
	}
	var all countsByLabel
	all.addSelected(s, s.terms.Preferred)
	for _, match := range in.Cluster.TermsMatching(cluster.Preferred, in.Pod.Cohort) {
		all.of(in.Cluster, match.TopologyKey).add(&match.Owners.ByNode, match.Weight)
	}
	if p.hardWeight != 0 {
		for _, match := range in.Cluster.TermsMatching(cluster.RequiredAffinity, in.Pod.Cohort) {
			all.of(in.Cluster, match.TopologyKey).add(&match.Owners.ByNode, match.Weight*p.hardWeight)
		}
	}
	occupied := slices.DeleteFunc(all.list, func(counts *domainCounts) bool { return counts.pods == 0 })
	if len(occupied) == 0 {
		return framework.Scoring{}
	}
	return framework.Scoring{Scorer: scorer(occupied)}
}

type scorer []*domainCounts

func (s scorer) sum(slot int32) (sum int64) {
	for _, counts := range s {
		if domain := counts.Domain[slot]; domain >= 0 {
			sum += int64(counts.tally.Sums[domain])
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

func (s scorer) AppendExceptions(c *cluster.Cluster, slots []int32) ([]int32, bool) {
	return appendExceptions(c, slots, s)
}

// ScoreSample needs only the least and the most of the sums, and the sample has both.
func (s scorer) ScoreSample(sample cluster.Set, _ framework.Sampling, scores []int64) {
	s.Score(sample, scores)
}
