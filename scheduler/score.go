package scheduler

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// scorer is a score plugin that has been prepared for this attempt's pod, and did not skip it.
type scorer struct {
	*scorePlugin
	framework.Scoring
	column *column.Column // its cached raw scores, if loadColumn found any
	loaded bool
}

// noNode is a result that every real node beats.
var noNode = column.Scored{Slot: -1, Total: math.MinInt64, Turn: math.MaxUint64}

// choose returns the best feasible node, or nil. It tries the shortcuts before it scores every node.
func (a *attempt) choose() *cluster.Node {
	a.loadFilterColumns(framework.NodeObject)
	a.preScore()
	if a.maySkipNodes() {
		if few := a.fewNodes(); few != nil {
			return a.chooseAmong(few)
		}
		node, proven := a.chooseByShortcut()
		if proven {
			return node
		}
	}
	a.loadFilterColumns(framework.NodePods)
	return a.chooseAmong(a.candidates.Slots)
}

// chooseByShortcut tries both shortcuts. A ranking is the quicker once it
// exists, but it takes passes over all nodes to build, so it goes first only for a frequent class.
func (a *attempt) chooseByShortcut() (node *cluster.Node, proven bool) {
	first, second := (*attempt).chooseByPool, (*attempt).chooseByRank
	frequent := a.columns.Frequent(a.classKey)
	if frequent {
		first, second = second, first
	}
	node, proven = first(a)
	if proven {
		return node, true
	}
	return second(a)
}

// fewNodes returns the slots outside which one of the filters passes no node, or nil if no filter names any.
func (a *attempt) fewNodes() []int32 {
	for i := range a.filters {
		if within := a.filters[i].within; within != nil {
			return within
		}
	}
	return nil
}

// chooseAmong filters and scores each of the slots, and returns the best feasible node, or nil.
func (a *attempt) chooseAmong(slots []int32) *cluster.Node {
	nodes := a.feasible(a.copyOf(slots))
	switch len(nodes.Slots) {
	case 0:
		return nil
	case 1: // kube-scheduler does not score a single node either, so a failing scorer goes unnoticed
		return nodes.Nodes[nodes.Slots[0]]
	}
	ok := a.sumScores(nodes, nil)
	if !ok {
		return nil
	}
	return nodes.Nodes[best(nodes, a.totals).Slot]
}

// maySkipNodes reports whether the shortcuts are allowed. They are not if a plugin might
// abort on some node, because skipping that node would then turn an error into a binding.
func (a *attempt) maySkipNodes() bool {
	for i := range a.filters {
		if _, bulk := a.filters[i].Filter.(framework.BulkFilter); !bulk && !a.filters[i].local() {
			return false
		}
	}
	return a.columns != nil && !a.confined && !slices.ContainsFunc(a.scorers, func(s scorer) bool { return s.Err != nil })
}

// best returns the winner among nodes, whose totals are in the same order.
func best(nodes cluster.Set, totals []int64) column.Scored {
	turns := nodes.Turns()
	winner := noNode
	for i, slot := range nodes.Slots {
		if node := (column.Scored{Slot: slot, Total: totals[i], Turn: turns[slot]}); node.Beats(winner) {
			winner = node
		}
	}
	return winner
}

// preScore prepares the scorers.
func (a *attempt) preScore() {
	a.refreshScorings(a.Input)
	a.classKey = column.Key{Input: a.localKey}
	a.scorers = a.scorers[:0]
	for i, p := range a.profile.scorers {
		scoring := a.localScorings[i]
		if scoring.ReadsEverything {
			p = p.notLocal()
		}
		if !p.local() {
			in := a.Input
			in.OwnFilter = a.filterOf(p.name)
			scoring = p.plugin.PreScore(in)
			if scoring.Key != "" {
				a.classKey.Input += string(appendKey(nil, p.id, scoring.Key))
			}
		}
		if scoring.Scorer != nil || scoring.Err != nil {
			a.scorers = append(a.scorers, scorer{scorePlugin: p, Scoring: scoring})
		}
	}
	// The extenders' replies are the last filter, if there are any, and hold their scores too.
	if last := len(a.filters) - 1; last >= 0 {
		if replies, ok := a.filters[last].Filter.(*extenderReplies); ok {
			a.scorers = append(a.scorers, scorer{scorePlugin: extenderScores, Scoring: framework.Scoring{Scorer: replies}})
		}
	}
}

// filterOf returns the filter that a plugin has prepared for this attempt, or nil.
func (a *attempt) filterOf(plugin string) framework.Filter {
	for i := range a.filters {
		if a.filters[i].name == plugin {
			return a.filters[i].Filter
		}
	}
	return nil
}

// loadColumn sets a scorer's column, if the cache has one. It asks only once in an attempt,
// because the cache takes a second request for a key as the sign that a column is worth building.
func (a *attempt) loadColumn(s *scorer) {
	if (s.local() || s.Key != "") && !s.loaded {
		s.column = a.columns.Get(column.Key{Owner: s.id, Input: s.Key}, min(s.scope, framework.NodePods), s.Scorer)
		s.loaded = true
	}
}

// sumScores sums the weighted scores of the feasible nodes into a.totals. It returns false if a
// scorer aborted the attempt. visit, if not nil, is given each scorer's share of each node's total.
func (a *attempt) sumScores(nodes cluster.Set, visit func(s *scorer, node *cluster.Node, share int64)) bool {
	a.totals = cluster.Zeroed(a.totals, len(nodes.Slots))
	// For a small part of the nodes, scoring them is cheaper than keeping a whole column up to date.
	useColumns := a.columns != nil && len(nodes.Slots) >= len(nodes.Nodes)/16
	for i := range a.scorers {
		s := &a.scorers[i]
		if s.Err != nil {
			a.abort("running PreScore plugin %q", s.name, s.Err.Error())
			return false
		}
		var cached *column.Column
		if useColumns {
			a.loadColumn(s)
			cached = s.column
		}
		if cached != nil && visit == nil {
			if cached.NonZero == 0 {
				continue // every node gets the same score, which cannot change the winner
			}
			if s.Scale == framework.AsIs {
				addBySlot(a.totals, nodes.Slots, cached.Values, s.weight)
				continue
			}
		}
		scores := a.scores(s, cached, nodes)
		if fallible, ok := s.Scorer.(framework.FallibleScorer); ok && fallible.Err() != nil {
			a.abort("running Score plugin %q", s.name, fallible.Err().Error())
			return false
		}
		add(a.totals, scores, s.weight)
		if visit != nil {
			for j, node := range nodes.All() {
				visit(s, node, s.weight*scores[j])
			}
		}
	}
	return true
}

// add adds weighted scores that are in the order of the totals.
func add(totals, scores []int64, weight int64) {
	totals = totals[:len(scores)] // lets the compiler drop the bounds check in the loop
	for i, score := range scores {
		totals[i] += weight * score
	}
}

// addBySlot adds weighted scores that are indexed by slot.
func addBySlot(totals []int64, slots []int32, scores []int64, weight int64) {
	totals = totals[:len(slots)]
	for i, slot := range slots {
		totals[i] += weight * scores[slot]
	}
}

// scores returns a scorer's scaled scores, which are valid until the next call. cached may be nil.
func (a *attempt) scores(s *scorer, cached *column.Column, nodes cluster.Set) []int64 {
	a.raw = slices.Grow(a.raw[:0], len(nodes.Slots))[:len(nodes.Slots)]
	scores := a.raw
	if cached == nil {
		s.Scorer.Score(nodes, scores)
	} else {
		for i, slot := range nodes.Slots {
			scores[i] = cached.Values[slot]
		}
	}
	return s.Scale.ApplyAll(scores)
}
