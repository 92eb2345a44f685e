package cluster

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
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
