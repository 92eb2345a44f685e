package column

import "container/list"

// pool is a cache that evicts the least recently used value. Unlike a library's, it hands
// that value to the new key, so that the large arrays in it are not allocated again.
type pool[V any] struct {
	byKey map[Key]*entry[V]
	order list.List // of *entry[V], the most recently used first
	// lastByOwner saves hashing the key, since like pods come in runs and ask each owner for the same again.
	lastByOwner []*entry[V]
}

type entry[V any] struct {
	key   Key
	value V
	place *list.Element // in order
}

// get returns the value for a key. If cached is false, the value is zero or holds what an evicted key left in it.
func (p *pool[V]) get(key Key, limit int) (value *V, cached bool) {
	for len(p.lastByOwner) <= key.Owner {
		p.lastByOwner = append(p.lastByOwner, nil)
	}
	e := p.lastByOwner[key.Owner]
	if e == nil || e.key != key {
		e = p.byKey[key]
	}
	cached = e != nil
	if cached {
		p.order.MoveToFront(e.place)
	} else {
		e = p.add(key, limit)
	}
	p.lastByOwner[key.Owner] = e
	return &e.value, cached
}

func (p *pool[V]) add(key Key, limit int) *entry[V] {
	if p.byKey == nil {
		p.byKey = map[Key]*entry[V]{}
	}
	// The limit falls as the cluster grows, so more than one entry may have to go.
	var e *entry[V]
	for p.order.Len() >= limit {
		e, _ = p.order.Remove(p.order.Back()).(*entry[V])
		delete(p.byKey, e.key)
		p.lastByOwner[e.key.Owner] = nil
	}
	if e == nil {
		e = &entry[V]{}
	}
	e.key = key
	e.place = p.order.PushFront(e)
	p.byKey[key] = e
	return e
}
