package cluster

// Scratch lends memory for one attempt, so that a pass over the nodes leaves no garbage.
type Scratch struct {
	Counts Buffers[int32]
	Sums   Buffers[float64]

	tallies     []*Tally
	lentTallies int
}

// Reclaim takes everything back. The core calls it before each attempt.
func (s *Scratch) Reclaim() {
	s.Counts.lent = 0
	s.Sums.lent = 0
	s.lentTallies = 0
}

// Buffers lends slices of one type.
type Buffers[T any] struct {
	slices [][]T
	lent   int
}

// Zeros returns n zeros that are the caller's until the attempt ends.
func (b *Buffers[T]) Zeros(n int) []T {
	if b.lent == len(b.slices) {
		b.slices = append(b.slices, nil)
	}
	s := Zeroed(b.slices[b.lent], n)
	b.slices[b.lent] = s
	b.lent++
	return s
}

// Tally sums numbers for nodes in bins, such as the domains of a label. Most apps are on
// few nodes, so it remembers what was added, and is cleared without a pass over all bins.
type Tally struct {
	Sums  []int32 // by bin
	Slots []int32 // the nodes for which something was added, with repeats
	bins  []int32 // in the order of Slots
}

// Tally returns an empty tally that is the caller's until the attempt ends.
func (s *Scratch) Tally(bins int) *Tally {
	if s.lentTallies == len(s.tallies) {
		s.tallies = append(s.tallies, &Tally{})
	}
	t := s.tallies[s.lentTallies]
	s.lentTallies++
	for _, bin := range t.bins {
		t.Sums[bin] = 0
	}
	t.Sums = resize(t.Sums, bins)
	t.Slots = t.Slots[:0]
	t.bins = t.bins[:0]
	return t
}

// Add adds a node's number to a bin.
func (t *Tally) Add(slot, bin, n int32) {
	t.Sums[bin] += n
	t.Slots = append(t.Slots, slot)
	t.bins = append(t.bins, bin)
}
