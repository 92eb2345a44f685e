package binder

// ranked is an element of a heap.
type ranked[T any] interface {
	before(other T) bool
	moved(index int)
}

// heapOf implements container/heap's Interface.
type heapOf[T ranked[T]] []T

func (h heapOf[T]) Len() int { return len(h) }

func (h heapOf[T]) Less(i, j int) bool { return h[i].before(h[j]) }

func (h heapOf[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].moved(i)
	h[j].moved(j)
}

func (h *heapOf[T]) Push(element any) {
	typed, _ := element.(T)
	typed.moved(len(*h))
	*h = append(*h, typed)
}

func (h *heapOf[T]) Pop() any {
	var none T
	last := len(*h) - 1
	element := (*h)[last]
	(*h)[last] = none
	*h = (*h)[:last]
	element.moved(-1)
	return element
}
