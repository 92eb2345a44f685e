package cluster

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Band is a few nodes of like size and load, with the limits of their numbers.
// Which nodes share a band decides only how much work is saved.
type Band struct {
	Slots       []int32
	Turn        uint64 // no later than any of the nodes'
	cpu, memory Extent
}

// Extent is one resource over a band.
type Extent struct{ Allocatable, Requested, NonZero Range }

// Range holds both its ends.
type Range struct{ Min, Max int64 }

// Extent is nil unless the resource is cpu or memory, and every node has some.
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
	of     []int // by slot: the index in list
	synced uint64
	moved  int // since they were sorted
}

// Bands returns bands that hold each node once, and are valid until the cluster changes. Some may be empty.
func (c *Cluster) Bands() []Band {
	b := &c.bands
	slots, known := c.Edits.Since(b.synced)
	b.synced, b.moved = c.Edits.End(), b.moved+len(slots)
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

func (c *Cluster) sortBands() {
	b, turns, cpu, memory := &c.bands, c.Turns(), &c.dense.cpu, &c.dense.memory
	places := make([]uint64, len(c.Nodes))
	for slot := range places {
		places[slot] = cpu.magnitude(slot)<<48 | memory.magnitude(slot)<<32 | spaced(cpu.fullness(slot))<<1 | spaced(memory.fullness(slot))
	}
	order := slices.Clone(c.dense.slots)
	slices.SortFunc(order, func(x, y int32) int {
		if places[x] != places[y] {
			return cmp.Compare(places[x], places[y])
		}
		return cmp.Compare(turns[x], turns[y])
	})
	b.list, b.of, b.moved = b.list[:0], resize(b.of, len(order)), 0
	for slots := range slices.Chunk(order, c.bandSize()) {
		for _, slot := range slots {
			b.of[slot] = len(b.list)
		}
		b.list = append(b.list, Band{Slots: slots})
		c.measure(&b.list[len(b.list)-1])
	}
}

// magnitude is equal for sizes that agree in their first four bits.
func (l *ResourceArrays) magnitude(slot int) uint64 {
	return uint64(math.Float32bits(float32(l.Allocatable[slot])) >> 20)
}

func (l *ResourceArrays) fullness(slot int) uint16 {
	return uint16(math.MaxUint16 * min(float64(l.Requested[slot])/float64(max(l.Allocatable[slot], 1)), 1))
}

// spaced puts a zero before each bit. Two numbers interleaved so sort near those that are near in both (Z-order).
func spaced(n uint16) uint64 {
	x := uint64(n)
	x = (x | x<<8) & 0x00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f
	x = (x | x<<2) & 0x33333333
	return (x | x<<1) & 0x55555555
}

func (c *Cluster) measure(b *Band) {
	turns := c.Turns()
	b.Turn = math.MaxUint64
	for _, slot := range b.Slots {
		b.Turn = min(b.Turn, turns[slot])
	}
	b.cpu = c.dense.cpu.extent(b.Slots)
	b.memory = c.dense.memory.extent(b.Slots)
}

func (l *ResourceArrays) extent(slots []int32) Extent {
	return Extent{Allocatable: rangeOf(l.Allocatable, slots), Requested: rangeOf(l.Requested, slots), NonZero: rangeOf(l.NonZero, slots)}
}

func rangeOf(values []int64, slots []int32) Range {
	r := Range{math.MaxInt64, math.MinInt64}
	for _, slot := range slots {
		r = Range{min(r.Min, values[slot]), max(r.Max, values[slot])}
	}
	return r
}
