// Package memo is a bounded cache for values that can always be computed again.
package memo

// Map keeps at most twice its limit of entries, and prefers those used lately.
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
	if !ok {
		if value, ok = m.stale[key]; ok {
			delete(m.stale, key)
			m.Put(key, value)
		}
	}
	return value, ok
}

// Put keeps a value.
func (m *Map[K, V]) Put(key K, value V) {
	if m.limit == 0 {
		return
	}
	if len(m.fresh) >= m.limit {
		m.fresh, m.stale = map[K]V{}, m.fresh
	}
	m.fresh[key] = value
}

// Len returns the number of entries kept.
func (m *Map[K, V]) Len() int { return len(m.fresh) + len(m.stale) }
