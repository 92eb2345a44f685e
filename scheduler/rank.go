package scheduler

import (
	"fmt"
	"strconv"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// maxRankDepth is the depth at which going further down a ranking would cost more than a pass over all nodes.
const maxRankDepth = 48

// rejectionsBeforeNarrowing is how many nodes the KeyedFilters must reject before a ranking without such nodes is worth its upkeep.
const rejectionsBeforeNarrowing = 6

// chooseByRank looks for the winner at the top of the ranking that the local plugins make of the nodes. The package's
// comment has an example. If proven is false the result means nothing; otherwise nil means that no node is feasible.
func (a *attempt) chooseByRank() (node *cluster.Node, proven bool) {
	a.loadFilterColumns(framework.NodePods)
	complete := a.collectClass()
	if !complete {
		return nil, false
	}
	yields := a.yieldsToAnyNominee()
	if yields {
		complete = a.leaveOutKeptRoom()
	}
	if !complete {
		return nil, false
	}
	ranking := a.columns.Rank(a.classKey, &a.class)
	if ranking == nil {
		return nil, false
	}
	if !yields && len(a.class.Filters) == len(a.filters) && len(a.class.Scores) == len(a.scorers) {
		// Every plugin is local, so the ranking has the whole answer.
		for slot := range ranking.Descend() {
			return a.Cluster.Nodes[slot], true
		}
		return nil, true
	}
	return a.descend(ranking, true)
}

// leaveOutKeptRoom narrows the class to the nodes that have room beside their nominees. The nodes that are held for a gang
// empty, and so would gather at the top of the plain ranking. It returns false if there is no column for that yet.
func (a *attempt) leaveOutKeptRoom() bool {
	if a.Pod.Nominated != nil {
		return false // a pod does not yield to itself, so it can share no column
	}
	priority := " beside nominees from " + strconv.Itoa(int(a.Pod.Priority))
	kept := a.columns.Get(column.Key{Input: a.localKey + priority}, framework.NodePods, besideNominees{a})
	if kept == nil {
		return false
	}
	a.class.Filters = append(a.class.Filters, kept)
	a.classKey.Input += priority
	return true
}

// besideNominees gives the local filters' codes for the nodes with their nominees added, in the form that a column takes.
type besideNominees struct{ *attempt }

func (b besideNominees) Score(nodes cluster.Set, codes []int64) {
	for i, node := range nodes.All() {
		code := framework.Pass
		fuller := b.withNominees(node)
		if fuller != nil {
			_, code = b.checkLocal(fuller)
		}
		codes[i] = int64(code)
	}
}

// descend goes down a ranking, and asks the plugins that are not local about each node.
// With mayNarrow, it changes to a narrower ranking if KeyedFilters reject the first few nodes.
func (a *attempt) descend(ranking *column.Ranking, mayNarrow bool) (node *cluster.Node, proven bool) {
	rejections := 0
	const noneFeasible = -1
	bestTotal := int64(noneFeasible)
	depth := 0
	for slot, total := range ranking.Descend() {
		node := a.Cluster.Nodes[slot]
		// A node with a lower total might make up for it with the other scorers, or might not. Only scoring can tell.
		depth++
		if depth > maxRankDepth || total < bestTotal {
			return nil, false
		}
		result := a.checkWithNominees(node)
		if !result.passed() {
			if _, keyed := result.by.Filter.(framework.KeyedFilter); !keyed || !mayNarrow {
				continue
			}
			rejections++
			if rejections == rejectionsBeforeNarrowing {
				narrower := a.rankWithoutRejected()
				if narrower != nil {
					return a.descend(narrower, false)
				}
			}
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

// rankWithoutRejected returns a ranking that leaves out the nodes that the KeyedFilters are known to reject, or nil.
// Nodes that lack the storage for an app stay empty, so they gather at the top of the plain ranking and stay there.
func (a *attempt) rankWithoutRejected() *column.Ranking {
	rankingKey := a.classKey
	for i := range a.filters {
		f := &a.filters[i]
		keyed, ok := f.Filter.(framework.KeyedFilter)
		if !ok {
			continue
		}
		key := column.Key{Owner: f.id, Input: keyed.RejectionKey()}
		if key.Input == "" {
			continue
		}
		rejections := a.columns.Get(key, framework.NodePods, column.Codes{Filter: f.Filter})
		if rejections != nil {
			a.class.Filters = append(a.class.Filters, rejections)
			rankingKey.Input += fmt.Sprintf(" %d %q", key.Owner, key.Input)
		}
	}
	if rankingKey == a.classKey {
		return nil
	}
	return a.columns.Rank(rankingKey, &a.class)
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
