package cluster

// Scratch lends memory for one attempt, so that a pass over the nodes leaves no garbage.
type Scratch struct {
	Counts Buffers[int32]
	Sums   Buffers[float64]
}

// Reclaim takes everything back. The core calls it before each attempt.
func (s *Scratch) Reclaim() {
	s.Counts.lent = 0
	s.Sums.lent = 0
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
