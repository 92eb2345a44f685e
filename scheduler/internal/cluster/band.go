package cluster

import (
	"math"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// maxLeafNodes balances the work for each band against that for the nodes of the few leaves that are looked into.
const maxLeafNodes = 12

// Band is some nodes of one pool that have a similar load, with the least and the most of each of their numbers.
// From those a plugin can judge the whole band at once. The bands of a pool form a binary tree: a band is either
// a leaf, or is cut in two by one bit of its nodes' sort keys. The tree's shape decides only how much work is saved.
type Band struct {
	Low, High *Band   // the two parts; nil in a leaf
	Slots     []int32 // the nodes of a leaf
	Note      BandNote

	Size    int    // the number of nodes
	Turn    uint64 // the earliest of their Turns
	PodRoom Range

	measured bool   // the numbers are up to date
	bit      int    // the highest in which the keys of Low and High differ
	key      uint64 // of some node that is or was here; all share its bits above bit
	pool     *Pool

	cpu, memory Extent
	otherFree   []Range // in the order of the pool's otherResources
}

// BandNote is what a search has learnt of a band. It is wiped when one of the band's nodes changes.
type BandNote struct {
	Search uint64 // says which search it is good for; never 0
	Total  int64
	Turn   uint64
}

// Extent is the range of one resource's amounts over the nodes of a band.
type Extent struct{ Allocatable, Requested, NonZero Range }

// Range is the numbers from Min to Max, both included.
type Range struct{ Min, Max int64 }

// EmptyRange holds no number.
var EmptyRange = Range{Min: math.MaxInt64, Max: math.MinInt64}

// Include widens the range to hold a number.
func (r *Range) Include(n int64) { r.join(Range{Min: n, Max: n}) }

func (r *Range) join(other Range) {
	r.Min = min(r.Min, other.Min)
	r.Max = max(r.Max, other.Max)
}

func (e *Extent) include(allocatable, requested, nonZero int64) {
	e.Allocatable.Include(allocatable)
	e.Requested.Include(requested)
	e.NonZero.Include(nonZero)
}

func (e *Extent) join(other *Extent) {
	e.Allocatable.join(other.Allocatable)
	e.Requested.join(other.Requested)
	e.NonZero.join(other.NonZero)
}

func (e *Extent) free() Range {
	return Range{Min: e.Allocatable.Min - e.Requested.Max, Max: e.Allocatable.Max - e.Requested.Min}
}

// IsLeaf reports whether the band lists its nodes in Slots.
func (b *Band) IsLeaf() bool { return b.Low == nil }

func (b *Band) anySlot() int32 {
	for !b.IsLeaf() {
		b = b.Low
	}
	return b.Slots[0]
}

// Extent returns nil unless the resource is cpu or memory, and every node of the band has some.
func (b *Band) Extent(name corev1.ResourceName) *Extent {
	switch {
	case name == corev1.ResourceCPU && b.cpu.Allocatable.Min > 0:
		return &b.cpu
	case name == corev1.ResourceMemory && b.memory.Allocatable.Min > 0:
		return &b.memory
	default:
		return nil
	}
}

// Free returns a range that holds, for each node, how much of a resource is not requested.
func (b *Band) Free(name corev1.ResourceName) Range {
	switch name {
	case corev1.ResourceCPU:
		return b.cpu.free()
	case corev1.ResourceMemory:
		return b.memory.free()
	default:
	}
	switch i := slices.Index(b.pool.otherResources, name); {
	case i < 0:
		return Range{Min: math.MinInt64, Max: 0}
	case i < len(b.otherFree):
		return b.otherFree[i]
	default:
		return Range{Min: math.MinInt64, Max: math.MaxInt64}
	}
}

// sortKey orders a pool's nodes by load, and those of equal load by their turns. It interleaves
// the bits of the two utilizations (Z-order), so that a band's nodes are close in both.
func sortKey(node *Node, turn uint64) uint64 {
	const loadBits, turnBits = 12, 40
	utilization := func(used, size int64) uint64 {
		return uint64((1<<loadBits - 1) * min(float64(max(used, 0))/float64(max(size, 1)), 1))
	}
	cpu := utilization(node.NonZeroCPU, node.Allocatable.cpu)
	memory := utilization(node.NonZeroMemory, node.Allocatable.memory)
	load := spreadBits(cpu)<<1 | spreadBits(memory)
	return load<<turnBits | turn%(1<<turnBits)
}

// spreadBits puts a zero before each of the lowest 16 bits.
func spreadBits(x uint64) uint64 {
	x = (x | x<<8) & 0x00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f
	x = (x | x<<2) & 0x33333333
	return (x | x<<1) & 0x55555555
}

// insert returns the tree with one more node. b may be nil. keys has the sort keys by slot.
func (b *Band) insert(slot int32, keys []uint64) *Band {
	key := keys[slot]
	if b == nil {
		return newLeaf(slot)
	}
	if !b.IsLeaf() && (key^b.key)>>b.bit > 1 {
		// The key differs from all of the band's in a higher bit than they do from each other.
		parent := &Band{Low: b, High: newLeaf(slot), key: key, bit: bits.Len64(key^b.key) - 1}
		if !parent.isHigh(key) {
			parent.Low, parent.High = parent.High, parent.Low
		}
		return parent
	}
	b.measured = false
	switch {
	case b.IsLeaf():
		b.Slots = append(b.Slots, slot)
		if len(b.Slots) > maxLeafNodes {
			b.split(keys)
		}
	case b.isHigh(key):
		b.High = b.High.insert(slot, keys)
	default:
		b.Low = b.Low.insert(slot, keys)
	}
	return b
}

func newLeaf(slots ...int32) *Band {
	return &Band{Slots: append(make([]int32, 0, maxLeafNodes+1), slots...)}
}

func (b *Band) isHigh(key uint64) bool { return key>>b.bit&1 == 1 }

// split cuts a leaf in two, by the highest bit in which its keys differ.
func (b *Band) split(keys []uint64) {
	b.key = keys[b.Slots[0]]
	var differing uint64
	for _, slot := range b.Slots {
		differing |= keys[slot] ^ b.key
	}
	if differing == 0 {
		return
	}
	b.bit = bits.Len64(differing) - 1
	b.Low = newLeaf()
	b.High = newLeaf()
	for _, slot := range b.Slots {
		part := b.Low
		if b.isHigh(keys[slot]) {
			part = b.High
		}
		part.Slots = append(part.Slots, slot)
	}
	b.Slots = nil
}

// remove returns the tree without a node that was inserted with this key. That is nil if it was the last.
func (b *Band) remove(slot int32, key uint64) *Band {
	b.measured = false
	if b.IsLeaf() {
		i := slices.Index(b.Slots, slot)
		b.Slots = slices.Delete(b.Slots, i, i+1)
		if len(b.Slots) == 0 {
			return nil
		}
		return b
	}
	if b.isHigh(key) {
		b.High = b.High.remove(slot, key)
	} else {
		b.Low = b.Low.remove(slot, key)
	}
	switch {
	case b.Low == nil:
		return b.High
	case b.High == nil:
		return b.Low
	case b.Low.IsLeaf() && b.High.IsLeaf() && len(b.Low.Slots)+len(b.High.Slots) <= maxLeafNodes/2:
		b.Low.Slots = append(b.Low.Slots, b.High.Slots...)
		b.Low.measured = false
		return b.Low
	default:
		return b
	}
}

// measure recomputes the numbers of the bands in which nodes came or went.
func (b *Band) measure(c *Cluster, pool *Pool) {
	if b.measured {
		return
	}
	b.measured = true
	b.pool = pool
	b.Note = BandNote{}
	if b.IsLeaf() {
		b.measureLeaf(c)
		return
	}
	low, high := b.Low, b.High
	low.measure(c, pool)
	high.measure(c, pool)
	b.Size = low.Size + high.Size
	b.Turn = min(low.Turn, high.Turn)
	b.PodRoom = low.PodRoom
	b.PodRoom.join(high.PodRoom)
	b.cpu = low.cpu
	b.cpu.join(&high.cpu)
	b.memory = low.memory
	b.memory.join(&high.memory)
	b.otherFree = append(b.otherFree[:0], low.otherFree...)
	for i := range b.otherFree {
		b.otherFree[i].join(high.otherFree[i])
	}
}

func (b *Band) measureLeaf(c *Cluster) {
	// A pool with more resources than this has no ranges for the rest.
	const maxOtherFree = 8
	turns := c.Turns()
	b.Size = len(b.Slots)
	b.Turn = math.MaxUint64
	b.PodRoom = EmptyRange
	b.cpu = Extent{Allocatable: EmptyRange, Requested: EmptyRange, NonZero: EmptyRange}
	b.memory = b.cpu
	for _, slot := range b.Slots {
		node := c.Nodes[slot]
		b.Turn = min(b.Turn, turns[slot])
		b.PodRoom.Include(node.PodRoom())
		b.cpu.include(node.Allocatable.cpu, node.Requested.cpu, node.NonZeroCPU)
		b.memory.include(node.Allocatable.memory, node.Requested.memory, node.NonZeroMemory)
	}
	b.otherFree = resize(b.otherFree, min(len(b.pool.otherResources), maxOtherFree))
	for i := range b.otherFree {
		b.otherFree[i] = EmptyRange
		for _, slot := range b.Slots {
			allocatable, requested := c.Nodes[slot].Amounts(b.pool.otherResources[i])
			b.otherFree[i].Include(allocatable - requested)
		}
	}
}
