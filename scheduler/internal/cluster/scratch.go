package cluster

import "slices"

// Scratch lends memory for one attempt, so that a pass over the nodes leaves no garbage.
type Scratch struct {
	Counts Buffers[int32]
	Sums   Buffers[float64]
}

// Reclaim takes everything back. The core calls it before each attempt.
func (s *Scratch) Reclaim() { s.Counts.lent, s.Sums.lent = 0, 0 }

// Buffers lends slices of one type.
type Buffers[T any] struct {
	slices [][]T
	lent   int
}

// Zeros returns n zeros that are the caller's until the attempt ends.
func (l *Buffers[T]) Zeros(n int) []T {
	if l.lent == len(l.slices) {
		l.slices = append(l.slices, nil)
	}
	s := slices.Grow(l.slices[l.lent][:0], n)[:n]
	clear(s)
	l.slices[l.lent] = s
	l.lent++
	return s
}
