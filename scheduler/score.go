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
	if len(nodes) == 0 {
		return nil
	}
	if len(nodes) > 1 && a.total(nodes, nil) {
		return nodes[best(nodes, a.totals)]
	}
	return nodes[0]
}

func best(nodes []*cluster.Node, totals []int64) (winner int) {
	highest := totals[0]
	for i, total := range totals {
		if total > highest || total == highest && nodes[i].Before(nodes[winner]) {
			winner, highest = i, total
		}
	}
	return winner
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
		slices.ContainsFunc(a.filters, func(f filter) bool { return !f.local() }) ||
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
		class.Scores = append(class.Scores, column.Weighted{Column: a.scoreColumn(s), Scale: s.Scale, Weight: s.weight})
	}
	return a.columns.Best(a.plan.class, class)
}

// total sums the weighted scores of the feasible nodes into a.totals, and is false if that aborts
// the attempt. visit, if not nil, sees each scorer's share of each node's total.
func (a *attempt) total(nodes []*cluster.Node, visit func(s *scorer, node int, share int64)) bool {
	a.totals = slices.Grow(a.totals[:0], len(nodes))[:len(nodes)]
	clear(a.totals)
	totals := a.totals
	for i := range a.scorers {
		s := &a.scorers[i]
		if s.Err != nil {
			a.abort("running PreScore plugin %q", s.name, s.Err.Error())
			return false
		}
		raw := a.rawScores(s, nodes)
		if fallible, ok := s.Scorer.(framework.Fallible); ok && fallible.Err() != nil {
			a.abort("running Score plugin %q", s.name, fallible.Err().Error())
			return false
		}
		var highest int64
		if s.Scale != framework.AsIs {
			highest = slices.Max(raw)
		}
		scale, weight := s.Scale, s.weight
		for j, value := range raw {
			totals[j] += weight * scale.Apply(value, highest)
		}
		for j := 0; visit != nil && j < len(raw); j++ {
			visit(s, j, weight*scale.Apply(raw[j], highest))
		}
	}
	return true
}

func (a *attempt) rawScores(s *scorer, nodes []*cluster.Node) []int64 {
	all := len(a.Cluster.Nodes)
	a.raw = slices.Grow(a.raw[:0], len(nodes))[:len(nodes)]
	raw := a.raw
	if a.columns == nil || !s.local() || len(nodes) < all/16 {
		s.Scorer.Score(nodes, raw)
		return raw
	}
	switch c := a.scoreColumn(s); {
	case len(nodes) == all: // a sweep keeps the order of the slots
		return c.Values
	case c.NonZero == 0:
		clear(raw)
	default:
		for i, node := range nodes {
			raw[i] = c.Values[node.Slot]
		}
	}
	return raw
}
