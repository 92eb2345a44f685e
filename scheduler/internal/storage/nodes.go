package storage

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// NodeCache keeps one value for each node, computed on first use. A nil NodeCache keeps nothing.
type NodeCache[T any] struct {
	values  []T // by slot
	known   []bool
	version uint64
}

// CacheByNode returns the cache for a type and a key, which is valid until the cluster changes. It is emptied when a
// Node object changes and when version moves, so version must cover whatever else the values depend on.
func CacheByNode[T any](c *cluster.Cluster, key string, version uint64) *NodeCache[T] {
	cache := cluster.Derive(c, key, func() *NodeCache[T] {
		return &NodeCache[T]{values: make([]T, len(c.Nodes)), known: make([]bool, len(c.Nodes))}
	}, eventlog.KindNode)
	if cache.version != version {
		cache.version = version
		clear(cache.known)
	}
	return cache
}

// Get returns the value for a slot.
func (n *NodeCache[T]) Get(slot int32, compute func(slot int32) T) T {
	if n == nil {
		return compute(slot)
	}
	if !n.known[slot] {
		n.values[slot] = compute(slot)
		n.known[slot] = true
	}
	return n.values[slot]
}

// Forget drops the value for a slot.
func (n *NodeCache[T]) Forget(slot int32) { n.known[slot] = false }

// Sift is a BulkFilter's Sift that checks the nodes one by one.
func Sift(filter framework.Filter, nodes cluster.Set) []int32 {
	return cluster.Keep(nodes.Slots, func(slot int32) bool { return filter.Check(nodes.Nodes[slot]) == framework.Pass })
}

// Only returns the slot of the node with a name, as a list for Filtering.Within. It is empty if there is no such node.
func Only(c *cluster.Cluster, name string) []int32 {
	if node := c.Node(name); node != nil {
		return []int32{int32(node.Slot)}
	}
	return []int32{}
}
