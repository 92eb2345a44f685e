package cluster

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Band is a few nodes of like size and load, with the least and the most of each of their numbers.
// From those a scorer can bound its score for the whole band, and the core skips a band that cannot
// hold the best node. Which nodes share a band decides only how much work is saved.
type Band struct {
	Slots       []int32
	Turn        uint64 // the earliest of the nodes' Turns
	cpu, memory Extent
}

// Extent is the range of one resource's amounts over the nodes of a band.
type Extent struct{ Allocatable, Requested, NonZero Range }

// Range is the numbers from Min to Max, both included.
type Range struct{ Min, Max int64 }

// Extent returns nil unless the resource is cpu or memory, and every node of the band has some.
func (b *Band) Extent(name corev1.ResourceName) *Extent {
	var extent *Extent
	switch name {
	case corev1.ResourceCPU:
		extent = &b.cpu
	case corev1.ResourceMemory:
		extent = &b.memory
	default:
		return nil
	}
	if extent.Allocatable.Min <= 0 {
		return nil
	}
	return extent
}

type bands struct {
	list   []Band
	of     []int  // by slot: the index in list
	synced uint64 // the position in Edits that list reflects
	moved  int    // how many edits there have been since the nodes were sorted
}

// Bands returns bands that hold each node once, and are valid until the cluster changes. Some may be empty.
func (c *Cluster) Bands() []Band {
	b := &c.bands
	slots, known := c.Edits.Since(b.synced)
	b.synced = c.Edits.End()
	b.moved = b.moved + len(slots)
	if !known || b.moved > len(c.Nodes)/4 {
		c.sortBands()
		return b.list
	}
	for _, slot := range slots {
		c.moveToLastBand(slot)
	}
	return b.list
}

// bandSize balances the work for each band against that for the nodes of the few that are looked into.
func (c *Cluster) bandSize() int { return 2 + int(math.Sqrt(float64(len(c.Nodes))))/2 }

// moveToLastBand keeps a changed node from widening the band that it was sorted into.
func (c *Cluster) moveToLastBand(slot int32) {
	b := &c.bands
	if int(slot) < len(b.of) {
		old := &b.list[b.of[slot]]
		i := slices.Index(old.Slots, slot)
		old.Slots = slices.Delete(old.Slots, i, i+1)
		c.measure(old)
	} else {
		b.of = append(b.of, 0) // slots are given out, and journalled, in order
	}
	if len(b.list) == 0 || len(b.list[len(b.list)-1].Slots) >= c.bandSize() {
		b.list = append(b.list, Band{})
	}
	b.of[slot] = len(b.list) - 1
	last := &b.list[len(b.list)-1]
	last.Slots = append(last.Slots, slot)
	c.measure(last)
}

// sortBands sorts the nodes by size and then by load, and cuts that order into bands.
func (c *Cluster) sortBands() {
	b := &c.bands
	turns := c.Turns()
	cpu, memory := &c.dense.cpu, &c.dense.memory
	sortKeys := make([]uint64, len(c.Nodes))
	for slot := range sortKeys {
		size := cpu.magnitude(slot)<<16 | memory.magnitude(slot)
		load := spreadBits(cpu.utilization(slot))<<1 | spreadBits(memory.utilization(slot))
		sortKeys[slot] = size<<32 | load
	}
	order := slices.Clone(c.dense.slots)
	slices.SortFunc(order, func(x, y int32) int {
		if sortKeys[x] != sortKeys[y] {
			return cmp.Compare(sortKeys[x], sortKeys[y])
		}
		return cmp.Compare(turns[x], turns[y])
	})
	b.list = b.list[:0]
	b.of = resize(b.of, len(order))
	b.moved = 0
	for slots := range slices.Chunk(order, c.bandSize()) {
		for _, slot := range slots {
			b.of[slot] = len(b.list)
		}
		b.list = append(b.list, Band{Slots: slots})
		c.measure(&b.list[len(b.list)-1])
	}
}

// magnitude is a node's size, rounded so that nearly equal nodes sort together. It is the exponent and
// the first three bits of the fraction of a float32.
func (r *ResourceArrays) magnitude(slot int) uint64 {
	return uint64(math.Float32bits(float32(r.Allocatable[slot])) >> 20)
}

// utilization scales the requested share of a node to 16 bits.
func (r *ResourceArrays) utilization(slot int) uint16 {
	return uint16(math.MaxUint16 * min(float64(r.Requested[slot])/float64(max(r.Allocatable[slot], 1)), 1))
}

// spreadBits puts a zero before each bit, so that two numbers can be interleaved. Sorting by the
// result (Z-order) keeps nodes together that are close in both numbers.
func spreadBits(n uint16) uint64 {
	x := uint64(n)
	x = (x | x<<8) & 0x00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f
	x = (x | x<<2) & 0x33333333
	return (x | x<<1) & 0x55555555
}

// measure recomputes a band's ranges from its nodes.
func (c *Cluster) measure(b *Band) {
	turns := c.Turns()
	b.Turn = math.MaxUint64
	for _, slot := range b.Slots {
		b.Turn = min(b.Turn, turns[slot])
	}
	b.cpu = c.dense.cpu.extent(b.Slots)
	b.memory = c.dense.memory.extent(b.Slots)
}

func (r *ResourceArrays) extent(slots []int32) Extent {
	return Extent{Allocatable: rangeOf(r.Allocatable, slots), Requested: rangeOf(r.Requested, slots), NonZero: rangeOf(r.NonZero, slots)}
}

func rangeOf(values []int64, slots []int32) Range {
	r := Range{Min: math.MaxInt64, Max: math.MinInt64}
	for _, slot := range slots {
		r = Range{Min: min(r.Min, values[slot]), Max: max(r.Max, values[slot])}
	}
	return r
}
