package queue

import "container/heap"

// indexedHeap is a heap whose elements know their place in it, so that any of them can be removed or reordered.
type indexedHeap[T element[T]] struct{ elements []T }

type element[T any] interface {
	before(T) bool
	heapIndex() *int
}

// The next five methods are heap.Interface.

func (h *indexedHeap[T]) Len() int { return len(h.elements) }

func (h *indexedHeap[T]) Less(i, j int) bool { return h.elements[i].before(h.elements[j]) }

func (h *indexedHeap[T]) Swap(i, j int) {
	h.elements[i], h.elements[j] = h.elements[j], h.elements[i]
	*h.elements[i].heapIndex() = i
	*h.elements[j].heapIndex() = j
}

// Push does nothing, because add has appended the element already, with its type.
func (h *indexedHeap[T]) Push(any) {}

func (h *indexedHeap[T]) Pop() any {
	last := len(h.elements) - 1
	clear(h.elements[last:])
	h.elements = h.elements[:last]
	return nil
}

func (h *indexedHeap[T]) add(e T) {
	*e.heapIndex() = len(h.elements)
	h.elements = append(h.elements, e)
	heap.Push(h, nil)
}

func (h *indexedHeap[T]) remove(e T) { heap.Remove(h, *e.heapIndex()) }

// reorder must follow any change to what an element's before reads.
func (h *indexedHeap[T]) reorder(e T) { heap.Fix(h, *e.heapIndex()) }

// first returns the zero value if the heap is empty.
func (h *indexedHeap[T]) first() (e T) {
	if len(h.elements) == 0 {
		return e
	}
	return h.elements[0]
}
