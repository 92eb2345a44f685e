package shadow

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/scheduler"
)

// startsPerWindow is how many of the windows that hold a node are tried. Trying each would cost a hundred times as much.
const startsPerWindow = 8

// ranking is some feasible nodes, scored among themselves, of which the other scheduler took one.
type ranking struct {
	nodes  []int     // indexes into Assessment.Feasible
	scores [][]int64 // by plugin, then as nodes; nil for a plugin that gives every node the same
	totals []int64   // with Berth's weights
	taken  int       // an index into nodes
}

func rank(a *scheduler.Assessment, nodes []int, taken int) *ranking {
	r := &ranking{nodes: nodes, scores: a.Scores(nodes), totals: make([]int64, len(nodes)), taken: slices.Index(nodes, taken)}
	for plugin, scores := range r.scores {
		if !slices.ContainsFunc(scores, func(score int64) bool { return score != scores[0] }) {
			r.scores[plugin] = nil
			continue
		}
		for i, score := range scores {
			r.totals[i] += a.Weights[plugin].Weight * score
		}
	}
	return r
}

// rankAll ranks every feasible node.
func rankAll(a *scheduler.Assessment) *ranking {
	nodes := make([]int, len(a.Feasible))
	for i := range nodes {
		nodes[i] = i
	}
	return rank(a, nodes, slices.Index(a.Feasible, a.Verdict.Node))
}

// chance returns how likely the taken node is to win, with ties drawn by lot, if so much is added to one plugin's weight.
func (r *ranking) chance(plugin int, added int64) float64 {
	total := func(i int) int64 { return r.totals[i] }
	if added != 0 {
		scores := r.scores[plugin]
		total = func(i int) int64 { return r.totals[i] + added*scores[i] }
	}
	own := total(r.taken)
	ties := 0
	for i := range r.totals {
		other := total(i)
		if other > own {
			return 0
		}
		if other == own {
			ties++
		}
	}
	return 1 / float64(ties)
}

// better returns the names of the nodes that beat the taken one.
func (r *ranking) better(a *scheduler.Assessment) (names []string) {
	for i, total := range r.totals {
		if total > r.totals[r.taken] {
			names = append(names, a.Feasible[r.nodes[i]])
		}
	}
	return names
}

// unscored returns how many feasible nodes kube-scheduler does not look at.
func unscored(a *scheduler.Assessment) int { return max(0, len(a.Feasible)-a.SampleSize) }

// samples yields the samples with the taken node that kube-scheduler may have scored, if it goes through the nodes in
// this order. It starts where it stopped for the pod before, which the log does not show, and goes round until it has
// enough. The windows here start a stride apart and are a stride shorter, so that any real one holds one of them whole.
func samples(a *scheduler.Assessment, places map[string]int) iter.Seq[*ranking] {
	return func(yield func(*ranking) bool) {
		if unscored(a) == 0 {
			yield(rankAll(a))
			return
		}
		ring := arrange(a.Feasible, places)
		taken := slices.Index(a.Feasible, a.Verdict.Node)
		place := slices.Index(ring, taken)
		stride := a.SampleSize / (startsPerWindow + 1)
		size := a.SampleSize - stride
		twice := slices.Concat(ring, ring)
		for start := 0; start < len(ring); start += stride {
			holdsTaken := (place-start+len(ring))%len(ring) < size
			if !holdsTaken {
				continue
			}
			if !yield(rank(a, twice[start:start+size], taken)) {
				return
			}
		}
	}
}
