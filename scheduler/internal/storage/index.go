package storage

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Follower is an index of the objects of one kind.
type Follower interface {
	// Update replaces what is known of a key. The object is nil if it is gone.
	Update(eventlog.Key, *projector.Object)
}

// Follow returns an index that is up to date.
func Follow[T Follower](c *cluster.Cluster, kind eventlog.Kind, empty func() T) T {
	return cluster.Derive(c, "", func() T {
		index := empty()
		for object := range c.State.Objects(kind) {
			index.Update(object.Key, object)
		}
		return index
	}, kind)
}
