package scheduler

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// maxRankDepth is the depth at which going further down a ranking would cost more than a pass over all nodes.
const maxRankDepth = 48

// chooseByRank looks for the winner at the top of the ranking that the local plugins make of the nodes. The package's
// comment has an example. If proven is false the result means nothing; otherwise nil means that no node is feasible.
func (a *attempt) chooseByRank() (node *cluster.Node, proven bool) {
	// The columns know nothing of the room that is kept for nominated pods.
	if a.yieldsToAnyNominee() {
		return nil, false
	}
	complete := a.collectClass()
	if !complete {
		return nil, false
	}
	ranking := a.columns.Rank(a.classKey, &a.class)
	if ranking == nil {
		return nil, false
	}
	allLocal := len(a.class.Filters) == len(a.filters) && len(a.class.Scores) == len(a.scorers)
	const noneFeasible = -1
	bestTotal := int64(noneFeasible)
	depth := 0
	for slot, total := range ranking.Descend() {
		node := a.Cluster.Nodes[slot]
		if allLocal {
			return node, true
		}
		// A node with a lower total might make up for it with the other scorers, or might not. Only scoring can tell.
		depth++
		if depth > maxRankDepth || total < bestTotal {
			return nil, false
		}
		if !a.check(node).passed() {
			continue
		}
		bestTotal = total
		// The feasible nodes before this one have the same total but lack a top score, so this one overtakes them.
		if a.hasTopScores(node) {
			return node, ranking.LeadsScaledScores(&a.class, slot)
		}
	}
	return nil, bestTotal == noneFeasible
}

// collectClass puts the local plugins' columns in a.class. It returns false if a ranking
// cannot be used, because one of them has no column or another scorer is not a TopScorer.
func (a *attempt) collectClass() bool {
	class := &a.class
	class.Filters = class.Filters[:0]
	class.Scores = class.Scores[:0]
	for i := range a.filters {
		if f := &a.filters[i]; f.column != nil {
			class.Filters = append(class.Filters, f.column)
		} else if f.local() {
			return false
		}
	}
	for i := range a.scorers {
		s := &a.scorers[i]
		if _, ok := s.Scorer.(framework.TopScorer); ok {
			continue
		}
		a.loadColumn(s)
		if s.column == nil {
			return false
		}
		class.Scores = append(class.Scores, column.Weighted{Column: s.column, Scale: s.Scale, Weight: s.weight})
	}
	return true
}

// hasTopScores reports whether every scorer that is not in the ranking gives the node its top score.
func (a *attempt) hasTopScores(node *cluster.Node) bool {
	for i := range a.scorers {
		if s, ok := a.scorers[i].Scorer.(framework.TopScorer); ok && !s.HasTopScore(node) {
			return false
		}
	}
	return true
}
