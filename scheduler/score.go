package scheduler

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// scorer is a score plugin that has something to say about this pod.
type scorer struct {
	*weighted
	framework.Scoring
	column *column.Column
	loaded bool
}

// choose returns the best feasible node, or nil.
func (a *attempt) choose() *cluster.Node {
	a.loadFilters()
	a.preScore()
	if a.maySkipNodes() {
		if node, sure := a.chooseByRank(); sure {
			return node
		}
		if node, sure := a.chooseByBand(); sure {
			return node
		}
	}
	nodes := a.sweep(a.copyOf(a.candidates.Slots))
	if len(nodes.Slots) == 0 {
		return nil
	}
	if len(nodes.Slots) > 1 && a.total(nodes, nil) {
		return nodes.Nodes[best(nodes, a.totals).slot]
	}
	return nodes.Nodes[nodes.Slots[0]]
}

// maySkipNodes reports whether the nodes that cannot win need no look: the caches are on, and no plugin may fail on one.
func (a *attempt) maySkipNodes() bool {
	for i := range a.filters {
		if _, bulk := a.filters[i].Filter.(framework.BulkFilter); !bulk && !a.filters[i].local() {
			return false
		}
	}
	return a.columns != nil && !slices.ContainsFunc(a.scorers, func(s scorer) bool { return s.Err != nil })
}

// placing is what decides between two nodes.
type placing struct {
	slot  int32
	total int64
	turn  uint64
}

// nowhere beats none.
var nowhere = placing{slot: -1, total: math.MinInt64, turn: math.MaxUint64}

func (s placing) beats(other placing) bool {
	return cluster.Beats(s.total, s.turn, other.total, other.turn)
}

func best(nodes cluster.Set, totals []int64) placing {
	turns, winner := nodes.Turns(), nowhere
	for i, slot := range nodes.Slots {
		if s := (placing{slot, totals[i], turns[slot]}); s.beats(winner) {
			winner = s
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
			a.scorers = append(a.scorers, scorer{weighted: w, Scoring: scoring})
		}
	}
	if last := len(a.filters) - 1; last >= 0 {
		if replies, ok := a.filters[last].Filter.(*extenderReplies); ok {
			a.scorers = append(a.scorers, scorer{weighted: extenderScores, Scoring: framework.Scoring{Scorer: replies}})
		}
	}
}

// scoreColumn asks the cache only once, since a key's second coming is what earns it a column.
func (a *attempt) scoreColumn(s *scorer) *column.Column {
	if !s.loaded {
		s.column, s.loaded = a.columns.Get(column.Key{Owner: s.id, Input: s.Key}, s.scope, s.Scorer), true
	}
	return s.column
}

// total sums the weighted scores of the feasible nodes into a.totals, and is false if that aborts
// the attempt. visit, if not nil, sees each scorer's share of each node's total.
func (a *attempt) total(nodes cluster.Set, visit func(s *scorer, node *cluster.Node, share int64)) bool {
	a.totals = cluster.Zeroed(a.totals, len(nodes.Slots))
	for i := range a.scorers {
		s := &a.scorers[i]
		if s.Err != nil {
			a.abort("running PreScore plugin %q", s.name, s.Err.Error())
			return false
		}
		c := a.columnFor(s, nodes)
		switch {
		case c == nil || visit != nil:
		case c.NonZero == 0: // every node gets the same
			continue
		case s.Scale == framework.AsIs:
			addBySlot(a.totals, nodes.Slots, c.Values, s.weight)
			continue
		}
		scores := a.scores(s, c, nodes)
		if fallible, ok := s.Scorer.(framework.FallibleScorer); ok && fallible.Err() != nil {
			a.abort("running Score plugin %q", s.name, fallible.Err().Error())
			return false
		}
		add(a.totals, scores, s.weight)
		for j := 0; visit != nil && j < len(scores); j++ {
			visit(s, nodes.Nodes[nodes.Slots[j]], s.weight*scores[j])
		}
	}
	return true
}

func add(totals, scores []int64, weight int64) {
	totals = totals[:len(scores)]
	for i, score := range scores {
		totals[i] += weight * score
	}
}

func addBySlot(totals []int64, slots []int32, scores []int64, weight int64) {
	totals = totals[:len(slots)]
	for i, slot := range slots {
		totals[i] += weight * scores[slot]
	}
}

// columnFor returns a scorer's column, unless it has none or the nodes are too few to be worth keeping one up.
func (a *attempt) columnFor(s *scorer, nodes cluster.Set) *column.Column {
	if a.columns == nil || !s.local() || len(nodes.Slots) < len(nodes.Nodes)/16 {
		return nil
	}
	return a.scoreColumn(s)
}

// scores returns a scorer's scaled scores, which are good until the next call.
func (a *attempt) scores(s *scorer, c *column.Column, nodes cluster.Set) []int64 {
	a.raw = slices.Grow(a.raw[:0], len(nodes.Slots))[:len(nodes.Slots)]
	scores := a.raw
	if c == nil {
		s.Scorer.Score(nodes, scores)
	} else {
		for i, slot := range nodes.Slots {
			scores[i] = c.Values[slot]
		}
	}
	return s.Scale.ApplyAll(scores)
}
