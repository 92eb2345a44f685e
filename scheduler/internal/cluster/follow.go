package cluster

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

// Follower is an index of one kind that is too large, or changes too often, to be derived afresh.
type Follower interface {
	// Update replaces what is known of an object and of what is reserved of it. The object is nil if it is gone.
	Update(eventlog.Key, *projector.Object)
}

// Follow returns the index of type T over a kind. It is filled on first use,
// and from then on kept up to date event by event.
func Follow[T Follower](c *Cluster, kind eventlog.Kind, empty func() T) T {
	for _, follower := range c.followers[kind] {
		if index, ok := follower.(T); ok {
			return index
		}
	}
	index := empty()
	for object := range c.State.Objects(kind) {
		index.Update(object.Key, object)
	}
	if c.followers != nil {
		c.followers[kind] = append(c.followers[kind], index)
	}
	return index
}

// FollowSelectors returns an index of the objects of a kind that select pods in their namespace, such as
// Services. parse gives an object's item and its selector, which is nil if the object is to be left out.
func FollowSelectors[T any](c *Cluster, kind eventlog.Kind, parse func(*projector.Object) (T, *labelindex.Selector)) *labelindex.Selectors[T] {
	follower := Follow(c, kind, func() *selectorFollower[T] {
		return &selectorFollower[T]{parse: parse, entries: map[eventlog.Key]*labelindex.Entry[T]{}}
	})
	return &follower.selectors
}

type selectorFollower[T any] struct {
	parse     func(*projector.Object) (T, *labelindex.Selector)
	selectors labelindex.Selectors[T]
	entries   map[eventlog.Key]*labelindex.Entry[T]
}

func (f *selectorFollower[T]) Update(key eventlog.Key, object *projector.Object) {
	if old := f.entries[key]; old != nil {
		f.selectors.Remove(old)
		delete(f.entries, key)
	}
	if object == nil {
		return
	}
	item, selector := f.parse(object)
	if selector != nil {
		f.entries[key] = f.selectors.Add(item, selector, key.Namespace)
	}
}
