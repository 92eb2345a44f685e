// Package memo is a bounded cache for values that can always be computed again. It knows nothing about them.
package memo

// Map approximates a least-recently-used cache with two plain maps, so that a hit costs one lookup. Entries go into
// the fresh map. When that is full it becomes the stale one, and the old stale one is dropped. An entry that is
// found in the stale map moves back to the fresh one. So a Map holds at most twice its limit, and keeps what is in use.
type Map[K comparable, V any] struct {
	limit        int
	fresh, stale map[K]V
}

// New returns a Map. With a limit of 0 it keeps nothing.
func New[K comparable, V any](limit int) *Map[K, V] {
	return &Map[K, V]{limit: limit, fresh: map[K]V{}}
}

// Get returns the value kept for key.
func (m *Map[K, V]) Get(key K) (V, bool) {
	value, ok := m.fresh[key]
	if ok {
		return value, true
	}
	value, ok = m.stale[key]
	if ok {
		delete(m.stale, key)
		m.Put(key, value)
	}
	return value, ok
}

// Put keeps a value.
func (m *Map[K, V]) Put(key K, value V) {
	if m.limit == 0 {
		return
	}
	if len(m.fresh) >= m.limit {
		m.stale = m.fresh
		m.fresh = map[K]V{}
	}
	m.fresh[key] = value
}

// Clear drops every entry.
func (m *Map[K, V]) Clear() {
	clear(m.fresh)
	m.stale = nil
}

// Len returns the number of entries kept.
func (m *Map[K, V]) Len() int { return len(m.fresh) + len(m.stale) }
