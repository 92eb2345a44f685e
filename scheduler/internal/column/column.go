package column

import (
	"container/list"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// The cache holds about maxCells values, and always enough columns for one attempt.
const (
	maxCells               = 1 << 20
	minColumns, maxColumns = 32, 4096
)

// Key names a column or a ranking.
type Key struct {
	Owner int    // one plugin's filter or scorer in one profile; from 1
	Input string // what the plugin makes of the pod
}

// Column is a filter's codes or a scorer's raw scores, by slot.
type Column struct {
	Values  []int64
	NonZero int

	filled bool
	synced uint64
}

// Cache holds the columns and rankings of one cluster.
type Cache struct {
	cluster  *cluster.Cluster
	columns  pool[Column]
	rankings pool[Ranking]

	values []int64
}

// New returns an empty cache.
func New(c *cluster.Cluster) *Cache {
	cache := &Cache{cluster: c}
	cache.columns.byKey, cache.rankings.byKey = map[Key]*list.Element{}, map[Key]*list.Element{}
	return cache
}

// Len returns the number of columns and rankings that are kept.
func (c *Cache) Len() int { return c.columns.order.Len() + c.rankings.order.Len() }

func (c *Cache) limit() int {
	return min(max(maxCells/(len(c.cluster.Nodes)+1), minColumns), maxColumns)
}

// Get returns a column that is up to date, and stays so for the rest of the attempt. It returns nil for a new key
// whose column every decision would outdate: most such keys never come again, and are cheaper to compute in passing.
func (c *Cache) Get(key Key, scope framework.Scope, source framework.Scorer) *Column {
	nodes, journal := c.cluster.AllNodes(), &c.cluster.Edits
	if scope == framework.NodeObject {
		journal = &c.cluster.NodeEdits
	}
	column, known := c.columns.get(key, c.limit())
	if !known && scope == framework.NodePods {
		column.filled = false
		return nil
	}
	var slots []int32
	if known = known && column.filled; known {
		slots, known = journal.Since(column.synced)
	}
	column.filled, column.synced = true, journal.End()
	if !known || len(slots) > len(nodes.Slots)/2 {
		column.fill(nodes, source)
	} else if len(slots) > 0 {
		c.patch(column, slots, source)
	}
	return column
}

func (c *Column) fill(nodes cluster.Set, source framework.Scorer) {
	c.Values = slices.Grow(c.Values[:0], len(nodes.Slots))[:len(nodes.Slots)]
	source.Score(nodes, c.Values)
	nonZero := 0
	for _, value := range c.Values {
		if value != 0 {
			nonZero++
		}
	}
	c.NonZero = nonZero
}

// Sift keeps, in place, the slots whose value is zero.
func (c *Column) Sift(slots []int32) []int32 {
	values := c.Values
	return cluster.Keep(slots, func(slot int32) bool { return values[slot] == 0 })
}

func (c *Cache) patch(column *Column, slots []int32, source framework.Scorer) {
	for len(column.Values) < len(c.cluster.Nodes) {
		column.Values = append(column.Values, 0)
	}
	c.values = slices.Grow(c.values[:0], len(slots))[:len(slots)]
	source.Score(cluster.Set{Cluster: c.cluster, Slots: slots}, c.values)
	for i, slot := range slots {
		if column.Values[slot] != 0 {
			column.NonZero--
		}
		if column.Values[slot] = c.values[i]; c.values[i] != 0 {
			column.NonZero++
		}
	}
}

// Codes makes a filter the source of a column.
type Codes struct{ framework.Filter }

// Score fills in the filter's codes.
func (f Codes) Score(nodes cluster.Set, codes []int64) {
	// The passes over dense arrays are much quicker than a look at each node, and most nodes pass.
	const fewNodes = 16
	var passed []int32
	if bulk, ok := f.Filter.(framework.BulkFilter); ok && len(nodes.Slots) > fewNodes {
		slots := nodes.Scratch.Counts.Zeros(len(nodes.Slots))
		copy(slots, nodes.Slots)
		passed = bulk.Sift(cluster.Set{Cluster: nodes.Cluster, Slots: slots})
	}
	for i, slot := range nodes.Slots {
		if len(passed) > 0 && passed[0] == slot {
			codes[i], passed = int64(framework.Pass), passed[1:]
		} else {
			codes[i] = int64(f.Check(nodes.Nodes[slot]))
		}
	}
}
