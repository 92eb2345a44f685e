package scheduler

import (
	"math"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// noFit is the bound of a band that has no node which passes the local filters.
var noFit = column.Scored{Total: math.MinInt64 / 2}

// searchPools goes down each pool's tree of bands, and into only those that could beat the winner so far.
func (s *poolSearch) searchPools() {
	if s.class != s.classKey {
		s.class = s.classKey
		s.id++
	}
	// The sooner a good node is found, the more bands it rules out. So the most promising pool goes first.
	pools := s.feasiblePools
	for i := 1; i < len(pools); i++ {
		if s.upperBound(&pools[i], pools[i].root).Beats(s.upperBound(&pools[0], pools[0].root)) {
			pools[0], pools[i] = pools[i], pools[0]
		}
	}
	for i := range pools {
		s.searchBand(&pools[i], pools[i].root)
	}
}

// searchBand also leaves a tighter bound in the band's note, which spares the next replica most of the search.
func (s *poolSearch) searchBand(pool *feasiblePool, band *cluster.Band) {
	if !s.upperBound(pool, band).Beats(s.winner) || s.localBound(pool, band) == noFit {
		return
	}
	if band.IsLeaf() {
		s.searchLeaf(pool, band)
		return
	}
	first, second := band.Low, band.High
	if s.localBound(pool, second).Beats(s.localBound(pool, first)) {
		first, second = second, first
	}
	s.searchBand(pool, first)
	s.searchBand(pool, second)
	s.note(band, s.boundOfParts(pool, band))
}

func (s *poolSearch) searchLeaf(pool *feasiblePool, band *cluster.Band) {
	nodes := cluster.Set{Cluster: s.Cluster, Slots: s.siftLocal(band.Slots, pool)}
	s.totals = cluster.Zeroed(s.totals, len(nodes.Slots))
	s.addFinalScores(nodes)
	turns := s.Cluster.Turns()
	bestHere := noFit
	for i, slot := range nodes.Slots {
		node := column.Scored{Slot: slot, Total: s.totals[i], Turn: turns[slot]}
		if node.Beats(bestHere) {
			bestHere = node
		}
		node.Total += pool.relativeTotal
		if node.Beats(s.winner) && !s.isException(slot) && s.passesOtherFilters(slot) {
			s.winner = node
		}
	}
	s.note(band, bestHere)
}

// upperBound returns a result that no node of the band beats, unless it is an exception.
func (s *poolSearch) upperBound(pool *feasiblePool, band *cluster.Band) column.Scored {
	bound := s.localBound(pool, band)
	bound.Total += pool.relativeTotal
	return bound
}

// localBound returns a result that no node of the band beats by its final scores
// alone, if it passes the local filters. It holds for every pod of the same class, so it is cached in the band's note.
func (s *poolSearch) localBound(pool *feasiblePool, band *cluster.Band) column.Scored {
	if band.Note.Search != s.id {
		s.note(band, s.newLocalBound(pool, band))
	}
	return column.Scored{Total: band.Note.Total, Turn: band.Note.Turn}
}

func (s *poolSearch) newLocalBound(pool *feasiblePool, band *cluster.Band) column.Scored {
	// A change to a node wipes the notes on the way to it, but not those beside that way.
	if !band.IsLeaf() && (band.Low.Note.Search == s.id || band.High.Note.Search == s.id) {
		return s.boundOfParts(pool, band)
	}
	if !pool.allFit && s.passingLoadFilters(band) == framework.NoNode {
		return noFit
	}
	bound := column.Scored{Total: pool.objectTotal, Turn: band.Turn}
	for _, scorer := range s.loadScorers {
		if bounded, ok := scorer.Scorer.(framework.BoundedScorer); ok {
			bound.Total += scorer.weight * bounded.UpperBound(band)
		}
	}
	return bound
}

func (s *poolSearch) boundOfParts(pool *feasiblePool, band *cluster.Band) column.Scored {
	low, high := s.localBound(pool, band.Low), s.localBound(pool, band.High)
	if high.Beats(low) {
		return high
	}
	return low
}

func (s *poolSearch) note(band *cluster.Band, bound column.Scored) {
	band.Note = cluster.BandNote{Search: s.id, Total: bound.Total, Turn: bound.Turn}
}

// findFeasible returns a feasible node of the band that is no exception, or -1. poolFails says that the rest of the pool has none either.
func (s *poolSearch) findFeasible(band *cluster.Band) (slot int32, poolFails bool) {
	if !band.IsLeaf() {
		slot, poolFails = s.findFeasible(band.Low)
		if slot >= 0 || poolFails || s.passingLoadFilters(band.High) == framework.NoNode {
			return slot, poolFails
		}
		return s.findFeasible(band.High)
	}
	for _, slot := range band.Slots {
		if s.isException(slot) {
			continue
		}
		result := s.check(s.Cluster.Nodes[slot])
		if result.passed() {
			return slot, false
		}
		if result.by.pooled {
			return -1, true
		}
	}
	return -1, false
}

// countPassing counts the band's nodes that pass all filters but the pooled ones.
func (s *poolSearch) countPassing(pool *feasiblePool, band *cluster.Band) int {
	switch passing := s.passingLoadFilters(band); {
	case passing == framework.NoNode:
		return 0
	case passing == framework.AllNodes && !pool.mixed && len(s.otherFilters) == 0:
		return band.Size
	case band.IsLeaf():
		return len(s.siftBy(s.otherFilters, s.siftLocal(band.Slots, pool)))
	default:
		return s.countPassing(pool, band.Low) + s.countPassing(pool, band.High)
	}
}

func (s *poolSearch) passingLoadFilters(band *cluster.Band) framework.Passing {
	passing := framework.AllNodes
	for _, f := range s.loadFilters {
		if bounded, ok := f.Filter.(framework.BoundedFilter); ok {
			passing = min(passing, bounded.Passing(band))
		} else {
			passing = min(passing, framework.SomeNodes)
		}
	}
	return passing
}

func (s *poolSearch) passesOtherFilters(slot int32) bool {
	for _, f := range s.otherFilters {
		if f.Check(s.Cluster.Nodes[slot]) != framework.Pass {
			return false
		}
	}
	return true
}

// siftLocal returns those of the slots that pass the local filters, until the next copyOf.
// It leaves out the filters that their whole pool is known to pass.
func (s *poolSearch) siftLocal(slots []int32, pool *feasiblePool) []int32 {
	slots = s.copyOf(slots)
	if pool.mixed {
		for _, f := range s.objectFilters {
			slots = f.column.Sift(slots)
		}
	}
	if pool.allFit {
		return slots
	}
	return s.siftBy(s.loadFilters, slots)
}

func (s *poolSearch) siftBy(filters []*filter, slots []int32) []int32 {
	for _, f := range filters {
		slots = s.sift(f, slots)
	}
	return slots
}
