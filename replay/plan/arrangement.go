package plan

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// arrangement says, by sums alone, which pods might share which node. It is only a goal, and the scheduler
// still chooses each node (steer.go).
type arrangement struct {
	pieces
	bins   []*bin
	random *rand.Rand
	work   int // that the search has done, in looks at a bin, a pod or an exchange
}

// bin is a node of an arrangement.
type bin struct {
	node  int // among the nodes of the arrangement's reaches
	zone  string
	room  amounts // below zero where the node is overfull
	items []item
	// capacity is the room without the items.
	capacity amounts
	// price is what it saves to do without the node, or 0 if that must stay.
	price      float64
	isGone     bool // it has been cut out
	isCordoned bool // in the source, so that it takes no pod and keeps its own unless it goes

	// These belong to exchange.go.
	penalties amounts
	bundles   []bundle // nil once the items have changed
}

// item is a pod of an arrangement.
type item struct {
	*piece
	pod eventlog.Ref
	// pinned says that the pod moves only if its node goes.
	pinned bool
	// vanishes says that the pod runs and has no controller, so it needs no room if its node goes.
	vanishes bool
}

func newArrangement(g *gauge, r *reaches, seed int) *arrangement {
	return &arrangement{
		pieces: pieces{gauge: g, reaches: r, sharedRules: sharedZoneRules(g.player.state), known: map[pieceKey]*piece{}},
		random: rand.New(rand.NewPCG(uint64(seed), 1)), //nolint:gosec // A seed is never negative.
	}
}

// emptyBin is for a node that has no pod of the arrangement yet.
func (a *arrangement) emptyBin(node int, room amounts) *bin {
	object := a.reaches.nodes[node]
	return &bin{node: node, zone: zoneOf(object), isCordoned: object.Spec.Unschedulable, room: slices.Clone(room), capacity: slices.Clone(room)}
}

// binOf returns a node as it is now. mayMove says which of its pods are not pinned.
func (a *arrangement) binOf(node int, name string, mayMove func(*projector.Pod) bool) *bin {
	b := a.emptyBin(node, a.gauge.free(name))
	for _, pod := range a.gauge.player.movable(name) {
		one := item{piece: a.of(pod, b.zone), pod: pod.Ref, pinned: b.isCordoned || !mayMove(pod)}
		one.vanishes = one.pinned && a.gauge.player.WorkloadOf(pod.Value).Kind == "Pod"
		b.items = append(b.items, one)
		b.capacity.add(one.requests, 1)
	}
	return b
}

func (b *bin) put(one item) {
	b.items = append(b.items, one)
	b.room.add(one.requests, -1)
	b.bundles = nil
}

func (b *bin) take(i int) item {
	one := b.items[i]
	b.items = slices.Delete(b.items, i, i+1)
	b.room.add(one.requests, +1)
	b.bundles = nil
	return one
}

// allows reports whether the rules other than resources let a pod in, once the items with the given indexes have left.
func (b *bin) allows(p *piece, leaving []int) bool {
	if b.isCordoned || !p.reach.allows[b.node] || p.zone != "" && p.zone != b.zone {
		return false
	}
	siblings := 0
	for i, other := range b.items {
		if slices.Contains(leaving, i) {
			continue
		}
		if p.avoids(other.piece) || other.avoids(p) {
			return false
		}
		if other.piece == p {
			siblings++
		}
	}
	return p.mostPerNode == 0 || siblings < p.mostPerNode
}

// fromRandomBin yields so many bins at most, from a random one on.
func (a *arrangement) fromRandomBin(most int) iter.Seq[*bin] {
	return func(yield func(*bin) bool) {
		first := a.random.IntN(max(len(a.bins), 1))
		for i := range min(len(a.bins), most) {
			if !yield(a.bins[(first+i)%len(a.bins)]) {
				return
			}
		}
	}
}
