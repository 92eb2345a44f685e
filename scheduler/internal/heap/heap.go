// Package heap is a typed priority queue on top of container/heap. Its elements
// remember their own position, so any of them can be removed or reordered in
// logarithmic time. It knows nothing about what it orders.
package heap

import "container/heap"

// Element is what a Heap can hold.
type Element[T any] interface {
	// Before reports whether the element should leave the heap before the other one.
	Before(other T) bool
	// HeapIndex returns the field in which the heap keeps the element's position. Remove sets it to -1.
	HeapIndex() *int
}

// Heap is ready to use when it is nil. Callers may read it as a slice, but change it only through its methods.
type Heap[T Element[T]] []T

// Push adds an element.
func (h *Heap[T]) Push(e T) {
	*e.HeapIndex() = len(*h)
	*h = append(*h, e)
	h.Fix(e)
}

// Remove takes out an element that is in the heap.
func (h *Heap[T]) Remove(e T) {
	heap.Remove((*adapter[T])(h), *e.HeapIndex())
	*e.HeapIndex() = -1
}

// Fix restores the order. It must follow any change to what an element's Before reads.
func (h *Heap[T]) Fix(e T) { heap.Fix((*adapter[T])(h), *e.HeapIndex()) }

// First returns the element that comes before all others, or the zero value if the heap is empty.
func (h Heap[T]) First() (e T) {
	if len(h) == 0 {
		return e
	}
	return h[0]
}

// adapter implements heap.Interface, and so keeps those untyped methods out of Heap's own.
type adapter[T Element[T]] []T

func (a adapter[T]) Len() int { return len(a) }

func (a adapter[T]) Less(i, j int) bool { return a[i].Before(a[j]) }

func (a adapter[T]) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	*a[i].HeapIndex() = i
	*a[j].HeapIndex() = j
}

// Push is never called, because Heap.Push appends the element itself.
func (adapter[T]) Push(any) {}

func (a *adapter[T]) Pop() any {
	last := len(*a) - 1
	clear((*a)[last:])
	*a = (*a)[:last]
	return nil
}
