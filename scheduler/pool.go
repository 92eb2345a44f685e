package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// poolSearch finds the best node by way of the cluster's pools. This file scores a
// sample of the nodes, and band.go then searches the pools. The package's comment has an example.
type poolSearch struct {
	*attempt
	pools *cluster.Pools

	// exceptions are the nodes that the pods of the app, or nominees, may set apart from the rest of their pool.
	exceptions *cluster.Tally
	// sample is the feasible exceptions, and then one other feasible node for each of feasiblePools.
	sample        []int32
	feasiblePools []feasiblePool

	objectFilters []*filter // read only the Node object
	loadFilters   []*filter // local, and read the node's pods
	otherFilters  []*filter // not local, and may tell any two nodes apart

	relativeScorers []*scorer // their scores depend on which nodes are feasible
	objectScorers   []*scorer // their scores need no scaling, and are in a column
	loadScorers     []*scorer // their scores need no scaling either, and they are BoundedScorers

	winner column.Scored
	// id is in the notes on the bands. It stays the same from pod to pod for as long as the class does.
	id    uint64
	class column.Key
}

// feasiblePool is a pool that has a feasible node which is no exception.
type feasiblePool struct {
	index         int32
	root          *cluster.Band
	mixed         bool  // a filter that reads the Node object may reject some of its nodes
	allFit        bool  // the loadFilters pass all its nodes
	objectTotal   int64 // the most that the objectScorers give any of its nodes
	relativeTotal int64 // what the relativeScorers give each of its nodes that is no exception
}

// chooseByPool looks for the winner without a pass over the nodes, whatever the pod's requests are.
// If proven is false the result means nothing; otherwise nil means that no node is feasible.
func (a *attempt) chooseByPool() (node *cluster.Node, proven bool) {
	s := &a.poolSearch
	s.attempt = a
	// A node with nominees has to be copied to be checked, so it is a much more costly exception than others.
	if a.Cluster.NominatedCount() > s.maxExceptions()/8 {
		return nil, false
	}
	s.exceptions = a.Cluster.Scratch.Tally(len(a.Cluster.Nodes))
	for node := range a.Cluster.Nominated() {
		if node.Slot >= 0 {
			s.addException(int32(node.Slot))
		}
	}
	usable := s.groupScorers()
	if !usable || len(s.exceptions.Slots) > s.maxExceptions() {
		return nil, false
	}
	s.groupFilters()
	s.pools = a.Cluster.Pools()
	if len(s.pools.List) > s.maxExceptions() {
		return nil, false
	}
	s.takeSample()
	if len(s.sample) == 0 {
		return nil, true
	}
	if slices.ContainsFunc(s.relativeScorers, s.variesWithinAPool) {
		return nil, false
	}
	s.scoreSample()
	s.searchPools()
	return a.Cluster.Nodes[s.winner.Slot], true
}

// maxExceptions is the size of a sample above which it would be as quick to score every node.
func (s *poolSearch) maxExceptions() int { return 64 + len(s.Cluster.Nodes)/8 }

func (s *poolSearch) isException(slot int32) bool { return s.exceptions.Sums[slot] > 0 }

func (s *poolSearch) addException(slot int32) {
	if !s.isException(slot) {
		s.exceptions.Add(slot, slot, 1)
	}
}

// addExceptionsOf asks a filter or a scorer for its exceptions. It returns false if it has no short list of them.
func (s *poolSearch) addExceptionsOf(plugin framework.Pooled) bool {
	var ok bool
	s.slots, ok = plugin.AppendExceptions(s.Cluster, s.slots[:0])
	if !ok || len(s.slots) > s.maxExceptions() {
		return false
	}
	for _, slot := range s.slots {
		s.addException(slot)
	}
	return true
}

// groupScorers puts each scorer that can affect the winner in its list. It returns false if one fits in none.
func (s *poolSearch) groupScorers() bool {
	s.relativeScorers = s.relativeScorers[:0]
	s.objectScorers = s.objectScorers[:0]
	s.loadScorers = s.loadScorers[:0]
	for i := range s.scorers {
		scorer := &s.scorers[i]
		switch scorer.scope {
		case framework.NodeObject:
			s.loadColumn(scorer)
			switch {
			case scorer.column.NonZero == 0: // every node gets the same score
			case scorer.Scale == framework.AsIs:
				s.objectScorers = append(s.objectScorers, scorer)
			default:
				s.relativeScorers = append(s.relativeScorers, scorer)
			}
		case framework.NodePods:
			if _, bounded := scorer.Scorer.(framework.BoundedScorer); !bounded {
				return false
			}
			s.loadScorers = append(s.loadScorers, scorer)
		case framework.Everything:
			s.loadColumn(scorer)
			if scorer.column != nil {
				if scorer.column.NonZero > 0 {
					s.objectScorers = append(s.objectScorers, scorer)
				}
				continue
			}
			pooled, ok := scorer.Scorer.(framework.PooledScorer)
			if !ok {
				return false
			}
			listed := s.addExceptionsOf(pooled)
			if !listed {
				return false
			}
			s.relativeScorers = append(s.relativeScorers, scorer)
		}
	}
	return true
}

// groupFilters puts each filter in its list, or marks it as pooled.
func (s *poolSearch) groupFilters() {
	s.objectFilters = s.objectFilters[:0]
	s.loadFilters = s.loadFilters[:0]
	s.otherFilters = s.otherFilters[:0]
	for i := range s.filters {
		f := &s.filters[i]
		switch f.scope {
		case framework.NodeObject:
			if f.column.NonZero > 0 {
				s.objectFilters = append(s.objectFilters, f)
			}
		case framework.NodePods:
			s.loadFilters = append(s.loadFilters, f)
		case framework.Everything:
			if pooled, ok := f.Filter.(framework.Pooled); ok {
				f.pooled = s.addExceptionsOf(pooled)
			}
			if !f.pooled {
				s.otherFilters = append(s.otherFilters, f)
			}
		}
	}
}

func (s *poolSearch) takeSample() {
	s.sample = s.feasible(append(s.sample[:0], s.exceptions.Slots...)).Slots
	s.feasiblePools = s.feasiblePools[:0]
	for i := range s.pools.List {
		pool := feasiblePool{index: int32(i), root: s.pools.List[i].Root}
		if pool.root == nil {
			continue
		}
		passing := s.passingObjectFilters(pool.index)
		if passing == framework.NoNode {
			continue
		}
		pool.mixed = passing == framework.SomeNodes
		passing = s.passingLoadFilters(pool.root)
		if passing == framework.NoNode {
			continue
		}
		pool.allFit = passing == framework.AllNodes
		if slot, _ := s.findFeasible(pool.root); slot >= 0 {
			s.sample = append(s.sample, slot)
			s.feasiblePools = append(s.feasiblePools, pool)
		}
	}
}

func (s *poolSearch) passingObjectFilters(pool int32) framework.Passing {
	passing := framework.AllNodes
	for _, f := range s.objectFilters {
		switch codes := f.column.ByPool(s.pools)[pool]; {
		case codes.Min > 0 || codes.Max < 0:
			return framework.NoNode
		case codes.Min != codes.Max:
			passing = framework.SomeNodes
		}
	}
	return passing
}

// variesWithinAPool reports whether a column has different values in some feasible pool, which one node then cannot stand for.
func (s *poolSearch) variesWithinAPool(scorer *scorer) bool {
	if !scorer.local() {
		return false
	}
	ranges := scorer.column.ByPool(s.pools)
	return slices.ContainsFunc(s.feasiblePools, func(pool feasiblePool) bool { return ranges[pool.index].Min != ranges[pool.index].Max })
}

// scoreSample gives each feasible pool its totals, and makes the best exception the winner so far. The sample
// has every raw score that any feasible node has, so scaling over it gives what scaling over all of those would.
func (s *poolSearch) scoreSample() {
	sample := cluster.Set{Cluster: s.Cluster, Slots: s.sample}
	s.totals = cluster.Zeroed(s.totals, len(s.sample))
	for _, scorer := range s.relativeScorers {
		if scorer.local() {
			add(s.totals, s.scores(scorer, scorer.column, sample), scorer.weight)
		} else if pooled, ok := scorer.Scorer.(framework.PooledScorer); ok {
			s.raw = cluster.Zeroed(s.raw, len(s.sample))
			pooled.ScoreSample(sample, s, s.raw)
			add(s.totals, scorer.Scale.ApplyAll(s.raw), scorer.weight)
		}
	}
	exceptions := len(s.sample) - len(s.feasiblePools)
	for i := range s.feasiblePools {
		pool := &s.feasiblePools[i]
		pool.relativeTotal = s.totals[exceptions+i]
		for _, scorer := range s.objectScorers {
			pool.objectTotal += scorer.weight * scorer.column.ByPool(s.pools)[pool.index].Max
		}
	}
	sample.Slots = s.sample[:exceptions]
	s.addFinalScores(sample)
	s.winner = best(sample, s.totals)
}

// addFinalScores adds to s.totals the scores that do not depend on other nodes.
func (s *poolSearch) addFinalScores(nodes cluster.Set) {
	if len(nodes.Slots) == 0 {
		return
	}
	for _, scorer := range s.objectScorers {
		addBySlot(s.totals, nodes.Slots, scorer.column.Values, scorer.weight)
	}
	for _, scorer := range s.loadScorers {
		add(s.totals, s.scores(scorer, nil, nodes), scorer.weight)
	}
}

// Weights implements framework.Sampling.
func (s *poolSearch) Weights() []int32 {
	// The pooled filters pass every node of a feasible pool that is no exception. So it is
	// enough to count what the other filters pass, and to take the exceptions among those away.
	exceptionsByPool := s.Cluster.Scratch.Counts.Zeros(len(s.pools.List))
	for _, slot := range s.siftBy(s.otherFilters, s.siftLocal(s.exceptions.Slots, &feasiblePool{mixed: true})) {
		exceptionsByPool[s.pools.Of[slot]]++
	}
	weights := s.Cluster.Scratch.Counts.Zeros(len(s.sample))
	exceptions := len(s.sample) - len(s.feasiblePools)
	for i := range exceptions {
		weights[i] = 1
	}
	for i := range s.feasiblePools {
		pool := &s.feasiblePools[i]
		weights[exceptions+i] = int32(s.countPassing(pool, pool.root)) - exceptionsByPool[pool.index]
	}
	return weights
}
