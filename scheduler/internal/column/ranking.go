package column

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Scored is a node with what decides between it and another.
type Scored struct {
	Slot  int32
	Total int64
	Turn  uint64 // the tie-break, from the cluster's Turns
}

// Beats is the order in which nodes are chosen: by the higher total, and then by the earlier turn.
func (s Scored) Beats(other Scored) bool {
	return s.Total > other.Total || s.Total == other.Total && s.Turn < other.Turn
}

// Weighted is a column of raw scores, with the scale and the weight that make them part of a total.
type Weighted struct {
	*Column
	Scale  framework.Scale
	Weight int64
}

// Class is the columns of all local plugins for one pod. Pods of the same class share a ranking.
type Class struct {
	Filters []*Column
	Scores  []Weighted // fewer than 64, because Ranking.hasHighest has a bit for each
}

// admits reports whether a node passes all the class's filters.
func (c *Class) admits(slot int32) bool {
	for _, filter := range c.Filters {
		if filter.Values[slot] != 0 {
			return false
		}
	}
	return true
}

// infeasible is the total of a node that the class does not admit. Any real total beats it.
const infeasible = -1

// Ranking is a tournament among the nodes for one class. The package's comment has an example.
type Ranking struct {
	built  bool
	synced uint64   // the position in the journal that it is up to date with
	totals []int64  // by slot
	turns  []uint64 // by slot

	// winners is a binary tree of slots. The root is at index 1, and the children of i are
	// at 2i and 2i+1. With n nodes, the leaves are the second half, with slot s at n+s.
	winners []int32

	// These notice when the highest value of a scaled score moves, without a pass over the nodes.
	highest    []int64  // by score: its highest raw value on an admitted node
	holders    []int    // by score: how many admitted nodes have that value
	hasHighest []uint64 // by slot: a bit for each score of which the node is a holder

	subtrees []int // for Descend: those of which it has not yet yielded any node
}

// maxStreaks bounds the classes whose pods are counted.
const maxStreaks = 256

// streak counts the pods of a class that came in quick succession.
type streak struct {
	pods int
	last uint64 // the position in the journal when the last one came
}

// Frequent counts a pod of a class, and reports whether so many came lately that a ranking
// would repay the passes over all nodes that building it takes.
func (c *Cache) Frequent(key Key) bool {
	s, cached := c.streaks.get(key, maxStreaks)
	now := c.cluster.Edits.End()
	if !cached || now-s.last > uint64(c.maxPatch()) {
		s.pods = 0
	}
	s.pods++
	s.last = now
	return s.pods > 8+len(c.cluster.Nodes)/64
}

// maxPatch is the number of changes above which a ranking is not brought up to date.
func (c *Cache) maxPatch() int { return 8 + len(c.cluster.Nodes)/32 }

// Rank returns a class's ranking, which is valid until the cluster changes. It returns nil
// if the class has not been asked about lately, because one pass over the nodes is then cheaper.
func (c *Cache) Rank(key Key, class *Class) *Ranking {
	nodes := len(c.cluster.Nodes)
	r, cached := c.rankings.get(key, c.limit()/8)
	var changed []int32
	patchable := false
	if cached {
		changed, patchable = c.cluster.Edits.Since(r.synced)
	}
	r.synced = c.cluster.Edits.End()
	if !patchable || len(changed) > c.maxPatch() {
		r.built = false
		return nil
	}
	r.turns = c.cluster.Turns()
	upToDate := false
	if r.built && len(r.totals) == nodes {
		upToDate = r.update(class, changed)
	}
	if !upToDate {
		r.build(class)
	}
	return r
}

// Descend yields the slots that the class admits, with their totals, from the best down. It leaves the tournament as it is.
func (r *Ranking) Descend() iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		r.subtrees = append(r.subtrees[:0], 1)
		for len(r.subtrees) > 0 {
			best := 0
			for i, tree := range r.subtrees {
				if r.winnerOf(tree).Beats(r.winnerOf(r.subtrees[best])) {
					best = i
				}
			}
			tree := r.subtrees[best]
			winner := r.winnerOf(tree)
			if winner.Total == infeasible || !yield(winner.Slot, winner.Total) {
				return
			}
			// The rest of this tree is the subtrees that the winner beat on its way up. The sibling of i is i^1.
			r.subtrees = slices.Delete(r.subtrees, best, best+1)
			for i := r.leaf(winner.Slot); i != tree; i /= 2 {
				r.subtrees = append(r.subtrees, i^1)
			}
		}
	}
}

// LeadsScaledScores reports whether a node has the best of every scaled score. The ranking scales them over all nodes that the class
// admits, but other filters may rule some of those out, which changes the scale. Only such a node is sure to lose no ground by that.
func (r *Ranking) LeadsScaledScores(class *Class, slot int32) bool {
	for i, score := range class.Scores {
		raw := score.Values[slot]
		if score.Scale == framework.MoreIsBest && raw != r.highest[i] || score.Scale == framework.FewerIsBest && raw != 0 {
			return false
		}
	}
	return true
}

func (r *Ranking) build(class *Class) {
	n := len(r.turns)
	r.built = true
	r.totals = cluster.Zeroed(r.totals, n)
	r.winners = cluster.Zeroed(r.winners, 2*n)
	r.hasHighest = cluster.Zeroed(r.hasHighest, n)
	r.highest = cluster.Zeroed(r.highest, len(class.Scores))
	r.holders = cluster.Zeroed(r.holders, len(class.Scores))
	for i, score := range class.Scores {
		if score.Scale == framework.AsIs || score.NonZero == 0 {
			continue
		}
		for slot := range int32(n) {
			if class.admits(slot) {
				r.highest[i] = max(r.highest[i], score.Values[slot])
			}
		}
	}
	for slot := range int32(n) {
		r.setTotal(class, slot)
		r.winners[r.leaf(slot)] = slot
	}
	for i := n - 1; i > 0; i-- {
		r.play(i)
	}
}

// update replays the matches of the changed nodes. It returns false if the highest
// value of a scaled score has risen or fallen, and the ranking must then be built again.
func (r *Ranking) update(class *Class, changed []int32) bool {
	for _, slot := range changed {
		ok := r.setTotal(class, slot)
		if !ok {
			return false
		}
	}
	for i, highest := range r.highest {
		if highest > 0 && r.holders[i] == 0 {
			return false
		}
	}
	for _, slot := range changed {
		for i := r.leaf(slot) / 2; i > 0; i /= 2 {
			r.play(i)
		}
	}
	return true
}

// setTotal recomputes a node's total. It returns false if one of the node's scaled scores exceeds the highest so far.
func (r *Ranking) setTotal(class *Class, slot int32) bool {
	for i := range class.Scores {
		r.holders[i] -= int(r.hasHighest[slot] >> i & 1)
	}
	r.hasHighest[slot] = 0
	r.totals[slot] = infeasible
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
				r.hasHighest[slot] |= 1 << i
				r.holders[i]++
			}
		}
		total += score.Weight * score.Scale.Apply(raw, r.highest[i])
	}
	r.totals[slot] = total
	return true
}

// play decides the match at index i of the tree.
func (r *Ranking) play(i int) {
	left, right := r.winnerOf(2*i), r.winnerOf(2*i+1)
	if right.Beats(left) {
		left = right
	}
	r.winners[i] = left.Slot
}

func (r *Ranking) leaf(slot int32) int { return len(r.totals) + int(slot) }

func (r *Ranking) winnerOf(tree int) Scored {
	slot := r.winners[tree]
	return Scored{Slot: slot, Total: r.totals[slot], Turn: r.turns[slot]}
}
