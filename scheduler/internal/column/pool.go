package column

import "container/list"

// pool is a cache that evicts the least recently used value. Unlike a library's, it hands
// that value to the new key, so that the large arrays in it are not allocated again.
type pool[V any] struct {
	byKey map[Key]*list.Element
	order list.List // of *entry[V], the most recently used first
}

type entry[V any] struct {
	key   Key
	value V
}

// get returns the value for a key. If cached is false, the value is zero or holds what an evicted key left in it.
func (p *pool[V]) get(key Key, limit int) (value *V, cached bool) {
	if element := p.byKey[key]; element != nil {
		p.order.MoveToFront(element)
		e, _ := element.Value.(*entry[V])
		return &e.value, true
	}
	if p.byKey == nil {
		p.byKey = map[Key]*list.Element{}
	}
	// The limit falls as the cluster grows, so more than one entry may have to go.
	var e *entry[V]
	for p.order.Len() >= limit {
		e, _ = p.order.Remove(p.order.Back()).(*entry[V])
		delete(p.byKey, e.key)
	}
	if e == nil {
		e = &entry[V]{}
	}
	e.key = key
	p.byKey[key] = p.order.PushFront(e)
	return &e.value, false
}
