package column

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Weighted is a column of scores with its part in the total.
type Weighted struct {
	*Column
	Scale  framework.Scale
	Weight int64
}

// Class is all the columns of the pods that only local plugins speak about.
type Class struct {
	Filters []*Column
	Scores  []Weighted // fewer than 64
}

const infeasible = -1

// Ranking is a tournament over the nodes for one class, so that a change to a
// node costs a walk to the root and not a pass over all of them.
type Ranking struct {
	turns   []uint64
	synced  uint64
	built   bool
	totals  []int64 // by slot
	winners []int32 // a binary tree from index 1; the second half is the slots

	// For each scaled score: its highest value on a feasible node, and how many have that.
	highest []int64
	holders []int
	holds   []uint64 // by slot: a bit for each score whose highest it has

	subtrees []int // Descend's: those not yet entered
}

// Rank returns a class's ranking, which is valid until the cluster changes. It is nil if
// the class was not asked about lately, when one pass over the nodes is cheaper.
func (c *Cache) Rank(key Key, class *Class) *Ranking {
	nodes, journal := c.cluster.Nodes, &c.cluster.Edits
	r, known := c.rankings.get(key, c.limit()/8)
	var slots []int32
	if known {
		slots, known = journal.Since(r.synced)
	}
	r.synced = journal.End()
	if !known || len(slots) > 8+len(nodes)/32 {
		r.built = false
		return nil
	}
	if r.turns = c.cluster.Turns(); !r.built || len(r.totals) != len(nodes) || !r.update(class, slots) {
		r.build(class)
	}
	return r
}

// Descend yields the slots that the class admits, with their totals, from the best down.
func (r *Ranking) Descend() iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for r.subtrees = append(r.subtrees[:0], 1); len(r.subtrees) > 0; {
			best := 0
			for i, tree := range r.subtrees {
				if r.beats(r.winners[tree], r.winners[r.subtrees[best]]) {
					best = i
				}
			}
			tree := r.subtrees[best]
			slot := r.winners[tree]
			if r.totals[slot] == infeasible || !yield(slot, r.totals[slot]) {
				return
			}
			// The runner-up is among those whom the winner met.
			r.subtrees = slices.Delete(r.subtrees, best, best+1)
			for i := len(r.totals) + int(slot); i != tree; i /= 2 {
				r.subtrees = append(r.subtrees, i^1)
			}
		}
	}
}

// Tops reports whether a node has the best of every scaled score, as it then does among any part of the nodes.
func (r *Ranking) Tops(class *Class, slot int32) bool {
	for i, score := range class.Scores {
		raw := score.Values[slot]
		if score.Scale == framework.MoreIsBest && raw != r.highest[i] || score.Scale == framework.FewerIsBest && raw != 0 {
			return false
		}
	}
	return true
}

func (c *Class) admits(slot int32) bool {
	for _, filter := range c.Filters {
		if filter.Values[slot] != 0 {
			return false
		}
	}
	return true
}

func (r *Ranking) build(class *Class) {
	n := len(r.turns)
	r.built, r.totals, r.holds, r.winners = true, cluster.Zeroed(r.totals, n), cluster.Zeroed(r.holds, n), cluster.Zeroed(r.winners, 2*n)
	r.highest, r.holders = cluster.Zeroed(r.highest, len(class.Scores)), cluster.Zeroed(r.holders, len(class.Scores))
	for i, score := range class.Scores {
		for slot := 0; score.Scale != framework.AsIs && score.NonZero > 0 && slot < n; slot++ {
			if class.admits(int32(slot)) {
				r.highest[i] = max(r.highest[i], score.Values[slot])
			}
		}
	}
	for slot := range int32(n) {
		r.rate(class, slot)
		r.winners[n+int(slot)] = slot
	}
	for i := n - 1; i > 0; i-- {
		r.play(i)
	}
}

// update is false if a highest value moved, which changes every total.
func (r *Ranking) update(class *Class, slots []int32) bool {
	for _, slot := range slots {
		if !r.rate(class, slot) {
			return false
		}
	}
	for i, highest := range r.highest {
		if highest > 0 && r.holders[i] == 0 {
			return false
		}
	}
	for _, slot := range slots {
		for i := (len(r.turns) + int(slot)) / 2; i > 0; i /= 2 {
			r.play(i)
		}
	}
	return true
}

// rate sets a slot's total, unless one of its scores exceeds the highest.
func (r *Ranking) rate(class *Class, slot int32) bool {
	for i := range class.Scores {
		r.holders[i] -= int(r.holds[slot] >> i & 1)
	}
	r.holds[slot], r.totals[slot] = 0, infeasible
	if !class.admits(slot) {
		return true
	}
	var total int64
	for i, score := range class.Scores {
		raw := score.Values[slot]
		if score.Scale != framework.AsIs && raw > 0 {
			if raw > r.highest[i] {
				return false
			}
			if raw == r.highest[i] {
				r.holds[slot] |= 1 << i
				r.holders[i]++
			}
		}
		total += score.Weight * score.Scale.Apply(raw, r.highest[i])
	}
	r.totals[slot] = total
	return true
}

func (r *Ranking) play(i int) {
	a, b := r.winners[2*i], r.winners[2*i+1]
	if r.beats(b, a) {
		a = b
	}
	r.winners[i] = a
}

func (r *Ranking) beats(a, b int32) bool {
	return cluster.Beats(r.totals[a], r.turns[a], r.totals[b], r.turns[b])
}
