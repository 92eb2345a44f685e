package scheduler

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// chooseByBand looks for the winner by scoring only the bands of nodes whose upper bound could beat the best
// node so far. It serves a pod whose requests are new, so that no column holds its scores. The package's
// comment has an example. If proven is false the result means nothing; otherwise nil means that no node is feasible.
func (a *attempt) chooseByBand() (node *cluster.Node, proven bool) {
	worthwhile := a.collectVaryingScorers()
	if !worthwhile {
		return nil, false
	}
	bands := a.Cluster.Bands()
	highest := a.boundBands(bands)
	// The sooner a good node is found, the more bands it rules out. Sorting them would cost too much, so there
	// are three passes: the band with the highest bound, then those that lose to it only on the tie-break, then the rest.
	thresholds := []column.Scored{highest, {Total: highest.Total, Turn: math.MaxUint64}, noNode}
	winner := noNode
	for _, threshold := range thresholds {
		for i, bound := range a.upperBounds {
			if !bound.Beats(winner) || threshold.Beats(bound) {
				continue
			}
			a.upperBounds[i] = noNode // so that a later pass skips the band
			found := a.bestAmong(a.contenders(&bands[i], bound.Total, winner))
			if found.Beats(winner) {
				winner = found
			}
		}
	}
	if winner == noNode {
		return nil, true
	}
	return a.Cluster.Nodes[winner.Slot], true
}

// collectVaryingScorers lists the scorers that may give different nodes different scores. It returns false if
// bands cannot be used, because a scorer depends on which nodes are feasible or has no upper bound.
// It also does so if columns hold all the scores, because adding those up is quicker.
func (a *attempt) collectVaryingScorers() (worthwhile bool) {
	if slices.ContainsFunc(a.scorers, func(s scorer) bool { return !s.local() }) {
		return false
	}
	a.varyingScorers = a.varyingScorers[:0]
	for i := range a.scorers {
		s := &a.scorers[i]
		a.loadColumn(s)
		_, bounded := s.Scorer.(framework.BoundedScorer)
		switch {
		case s.column != nil && s.column.NonZero == 0:
			continue
		case s.Scale != framework.AsIs, s.column == nil && !bounded:
			return false
		case s.column == nil:
			worthwhile = true
		}
		a.varyingScorers = append(a.varyingScorers, s)
	}
	return worthwhile
}

// boundBands fills a.upperBounds with a result for each band that none of its nodes beats. It returns the highest of them.
func (a *attempt) boundBands(bands []cluster.Band) column.Scored {
	a.upperBounds = a.upperBounds[:0]
	highest := noNode
	for i := range bands {
		band := &bands[i]
		bound := noNode
		if len(band.Slots) > 0 {
			bound = column.Scored{Turn: band.Turn}
			for _, s := range a.varyingScorers {
				bound.Total += s.weight * s.maxScore(band)
			}
		}
		a.upperBounds = append(a.upperBounds, bound)
		if bound.Beats(highest) {
			highest = bound
		}
	}
	return highest
}

// maxScore returns a score that no node of the band exceeds.
func (s *scorer) maxScore(band *cluster.Band) (highest int64) {
	if bounded, ok := s.Scorer.(framework.BoundedScorer); ok {
		return bounded.UpperBound(band)
	}
	for _, slot := range band.Slots {
		highest = max(highest, s.column.Values[slot])
	}
	return highest
}

// contenders returns the band's nodes that would beat the winner if they reached the band's upper bound.
func (a *attempt) contenders(band *cluster.Band, bound int64, winner column.Scored) []int32 {
	turns := a.Cluster.Turns()
	return cluster.Keep(a.copyOf(band.Slots), func(slot int32) bool {
		return column.Scored{Total: bound, Turn: turns[slot]}.Beats(winner)
	})
}

// bestAmong filters and scores some of the nodes, and returns the best of them or noNode.
func (a *attempt) bestAmong(slots []int32) column.Scored {
	nodes := a.feasible(slots)
	if len(nodes.Slots) == 0 {
		return noNode
	}
	a.totals = cluster.Zeroed(a.totals, len(nodes.Slots))
	for _, s := range a.varyingScorers {
		add(a.totals, a.scores(s, s.column, nodes), s.weight)
	}
	return best(nodes, a.totals)
}
