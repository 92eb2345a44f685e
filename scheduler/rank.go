package scheduler

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// deepestRank is where going on down a ranking would cost more than a pass over the nodes.
const deepestRank = 48

// chooseByRank goes down the ranking that the local plugins make of the pod's class. The first feasible node wins if the other
// plugins could not like any better. So does a later one with the same total, since those before it then lose on their scores.
func (a *attempt) chooseByRank() (node *cluster.Node, sure bool) {
	if a.facesNominees() || !a.gatherClass() {
		return nil, false
	}
	class := &a.scratch.class
	ranking := a.columns.Rank(a.plan.class, class)
	if ranking == nil {
		return nil, false
	}
	depth, highest := 0, int64(-1)
	allLocal := len(class.Filters) == len(a.filters) && len(class.Scores) == len(a.scorers)
	for slot, total := range ranking.Descend() {
		node := a.Cluster.Nodes[slot]
		if allLocal {
			return node, true
		}
		if depth++; depth > deepestRank || total < highest {
			return nil, false
		}
		if a.check(node).code != framework.Pass {
			continue
		}
		if highest = total; a.ideal(node) {
			return node, ranking.Tops(class, slot)
		}
	}
	return nil, highest < 0
}

// gatherClass is false unless every local plugin has a column, and every other scorer is an TopScorer.
func (a *attempt) gatherClass() bool {
	class := &a.scratch.class
	class.Filters, class.Scores = class.Filters[:0], class.Scores[:0]
	for i := range a.filters {
		if f := &a.filters[i]; f.column != nil {
			class.Filters = append(class.Filters, f.column)
		} else if f.local() {
			return false
		}
	}
	for i := range a.scorers {
		s := &a.scorers[i]
		if _, idealist := s.Scorer.(framework.TopScorer); idealist {
			continue
		}
		if !s.local() || a.scoreColumn(s) == nil {
			return false
		}
		class.Scores = append(class.Scores, column.Weighted{Column: s.column, Scale: s.Scale, Weight: s.weight})
	}
	return true
}

func (a *attempt) ideal(node *cluster.Node) bool {
	for i := range a.scorers {
		if s, ok := a.scorers[i].Scorer.(framework.TopScorer); ok && !s.HasTopScore(node) {
			return false
		}
	}
	return true
}
