package plan

import (
	"context"
	"slices"
)

// searchArrangements is for when the best plan so far is not close to the bound. It returns the plans that remove
// clearly more by moving the pods into a tighter arrangement.
func (s *shrinking) searchArrangements(ctx context.Context, w *workers, best *shrunk) ([]*shrunk, error) {
	// A gap is large if it is so beside what goes, or beside what stays.
	whole := min(s.bound, s.totalCost-s.bound)
	if s.query.NodeByNode || s.cluster.timedOut() || !isWorthSeeking(s.bound-best.cost, whole) {
		return nil, nil
	}
	s.cluster.progress(attemptsProgress, searchProgress)
	isClearlyMore := func(cost float64) bool { return isWorthSteering(cost-best.cost, whole) }
	results, err := inTrials(ctx, w, workerCount, func(p *player, seed int) *shrunk {
		// One worker goes on from the best plan's nodes. The other chooses afresh.
		var first []int
		if seed == 0 {
			first = best.leaving
		}
		goal, leaving := s.arrange(p, first, seed)
		if !isClearlyMore(s.costOf(leaving)) {
			return &shrunk{}
		}
		return s.try(p, shrinkAttempt{leaving: leaving, goal: goal}, func(float64) {})
	})
	return slices.DeleteFunc(results, func(r *shrunk) bool { return r == nil || !isClearlyMore(r.cost) }), err
}

// arrange returns an arrangement that does without some nodes, and without as many more as it can. It also returns all those.
func (s *shrinking) arrange(p *player, first []int, seed int) (goal *arrangement, leaving []int) {
	k := newPacker(p, s.gauge, s.query.Eviction)
	goal = newArrangement(k.gauge, k.reaches, seed)
	for i, node := range s.nodes {
		b := goal.binOf(i, node.Name, k.movesForOthers)
		b.price = s.costs[i]
		goal.bins = append(goal.bins, b)
	}
	bins := slices.Clone(goal.bins)
	// A pinned pod would not find its way back to a node that is taken in again.
	mayReturn := slices.DeleteFunc(slices.Clone(bins), func(b *bin) bool {
		return b.isCordoned || slices.ContainsFunc(b.items, func(one item) bool { return one.pinned })
	})
	var gone []*bin
	for _, node := range first {
		gone = append(gone, bins[node])
	}

	c := newCutter(goal)
	if !c.cut(gone, nil, workPerArrangement) {
		return nil, nil
	}
	c.tighten(func() []*bin {
		return slices.DeleteFunc(slices.Clone(mayReturn), func(b *bin) bool { return !b.isGone })
	})
	return goal, slices.DeleteFunc(slices.Clone(s.order), func(node int) bool { return !bins[node].isGone })
}
