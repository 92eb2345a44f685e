package column

import "container/list"

// pool keeps the values used most lately, and hands the memory of the oldest to a new key.
type pool[V any] struct {
	byKey map[Key]*list.Element
	order list.List // of *entry[V], the latest first
}

type entry[V any] struct {
	key   Key
	value V
}

// get returns the value for a key, and whether it is that key's own from before.
func (p *pool[V]) get(key Key, limit int) (*V, bool) {
	element, known := p.byKey[key]
	if !known {
		for p.order.Len() > limit {
			delete(p.byKey, entryOf[V](p.order.Back()).key)
			p.order.Remove(p.order.Back())
		}
		if p.order.Len() < limit {
			p.order.PushBack(&entry[V]{})
		}
		element = p.order.Back()
		delete(p.byKey, entryOf[V](element).key)
		entryOf[V](element).key, p.byKey[key] = key, element
	}
	p.order.MoveToFront(element)
	return &entryOf[V](element).value, known
}

func entryOf[V any](element *list.Element) *entry[V] {
	e, _ := element.Value.(*entry[V])
	return e
}
