package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// scorer is a score plugin that has something to say about this pod.
type scorer struct {
	*weighted
	framework.Scoring
}

// choose returns the best feasible node, or nil.
func (a *attempt) choose() *cluster.Node {
	a.loadFilters()
	a.preScore()
	if node, ok := a.ranked(); ok {
		return node
	}
	nodes := a.sweep()
	if len(nodes.Slots) == 0 {
		return nil
	}
	if len(nodes.Slots) > 1 && a.total(nodes, nil) {
		return best(nodes, a.totals)
	}
	return nodes.Nodes[nodes.Slots[0]]
}

func best(nodes cluster.Set, totals []int64) *cluster.Node {
	turns, winner := nodes.Turns(), nodes.Slots[0]
	highest, turn := totals[0], turns[winner]
	for i, slot := range nodes.Slots {
		if total := totals[i]; total > highest || total == highest && turns[slot] < turn {
			winner, highest, turn = slot, total, turns[slot]
		}
	}
	return nodes.Nodes[winner]
}

func (a *attempt) preScore() {
	a.prepareScores(a.Input)
	a.scorers = a.scorers[:0]
	for i, w := range a.profile.scorers {
		scoring := a.scorings[i]
		if !w.local() {
			scoring = w.plugin.PreScore(a.Input)
		}
		if scoring.Scorer != nil || scoring.Err != nil {
			a.scorers = append(a.scorers, scorer{w, scoring})
		}
	}
	if last := len(a.filters) - 1; last >= 0 {
		if replies, ok := a.filters[last].Filter.(*extenderReplies); ok {
			a.scorers = append(a.scorers, scorer{extenderScores, framework.Scoring{Scorer: replies}})
		}
	}
}

func (a *attempt) scoreColumn(s *scorer) *column.Column {
	return a.columns.Get(column.Key{Owner: s.id, Input: s.Key}, s.scope, s.Scorer)
}

// ranked answers from the class's ranking, which needs every plugin with a say to be local.
func (a *attempt) ranked() (*cluster.Node, bool) {
	if a.columns == nil || a.facesNominees() ||
		slices.ContainsFunc(a.filters, func(f filter) bool { return f.column == nil }) ||
		slices.ContainsFunc(a.scorers, func(s scorer) bool { return !s.local() || s.Err != nil }) {
		return nil, false
	}
	class := &a.scratch.class
	class.Filters, class.Scores = class.Filters[:0], class.Scores[:0]
	for i := range a.filters {
		class.Filters = append(class.Filters, a.filters[i].column)
	}
	for i := range a.scorers {
		s := &a.scorers[i]
		scores := a.scoreColumn(s)
		if scores == nil {
			return nil, false
		}
		class.Scores = append(class.Scores, column.Weighted{Column: scores, Scale: s.Scale, Weight: s.weight})
	}
	return a.columns.Best(a.plan.class, class)
}

// total sums the weighted scores of the feasible nodes into a.totals, and is false if that aborts
// the attempt. visit, if not nil, sees each scorer's share of each node's total.
func (a *attempt) total(nodes cluster.Set, visit func(s *scorer, node *cluster.Node, share int64)) bool {
	a.totals = slices.Grow(a.totals[:0], len(nodes.Slots))[:len(nodes.Slots)]
	clear(a.totals)
	for i := range a.scorers {
		s := &a.scorers[i]
		if s.Err != nil {
			a.abort("running PreScore plugin %q", s.name, s.Err.Error())
			return false
		}
		scores := a.scores(s, nodes, visit != nil)
		if fallible, ok := s.Scorer.(framework.Fallible); ok && fallible.Err() != nil {
			a.abort("running Score plugin %q", s.name, fallible.Err().Error())
			return false
		}
		totals, weight := a.totals[:len(scores)], s.weight
		for j, score := range scores {
			totals[j] += weight * score
		}
		for j := 0; visit != nil && j < len(scores); j++ {
			visit(s, nodes.Nodes[nodes.Slots[j]], weight*scores[j])
		}
	}
	return true
}

// scores returns a scorer's scaled scores. Unless they are wanted for their
// own sake, it returns none when it knows that they are all the same.
func (a *attempt) scores(s *scorer, nodes cluster.Set, wanted bool) []int64 {
	all, scores := len(nodes.Nodes), a.buffer(len(nodes.Slots))
	var c *column.Column
	if a.columns != nil && s.local() && len(scores) >= all/16 {
		c = a.scoreColumn(s)
	}
	switch {
	case c == nil:
		s.Scorer.Score(nodes, scores)
		return s.Scale.ApplyAll(scores)
	case c.NonZero == 0 && !wanted:
		return nil
	case len(scores) == all && s.Scale == framework.AsIs: // a sweep keeps the order of the slots
		return c.Values
	}
	values := c.Values
	for i, slot := range nodes.Slots {
		scores[i] = values[slot]
	}
	return s.Scale.ApplyAll(scores)
}
