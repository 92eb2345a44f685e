package column

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// The cache holds about maxCells values, and always enough columns for one attempt.
const (
	maxCells   = 1 << 20
	minColumns = 32
	maxColumns = 4096
)

// Key names a column or a ranking.
type Key struct {
	Owner int    // for a column, the number of one plugin's filter or scorer in one profile, from 1
	Input string // all that the results depend on, apart from the node
}

// Column is one filter's codes or one scorer's raw scores, for all nodes.
type Column struct {
	Values  []int64 // by slot
	NonZero int     // how many of them are not zero; if none is, the column can be skipped

	filled bool   // Values belongs to the current key, and is not left over from an evicted one
	synced uint64 // the position in the journal that Values is up to date with

	byPool       []cluster.Range
	poolsVersion uint64 // that byPool was worked out for; 0 if Values has changed since
}

// ByPool returns the range of the values in each pool. Working that out is a pass
// over the nodes, so it is for the columns that change only when a Node object does.
func (c *Column) ByPool(pools *cluster.Pools) []cluster.Range {
	if c.poolsVersion != pools.Version {
		c.poolsVersion = pools.Version
		c.byPool = slices.Repeat([]cluster.Range{cluster.EmptyRange}, len(pools.List))
		for slot, value := range c.Values {
			c.byPool[pools.Of[slot]].Include(value)
		}
	}
	return c.byPool
}

// Cache holds the columns and rankings of one cluster.
type Cache struct {
	cluster  *cluster.Cluster
	columns  pool[Column]
	rankings pool[Ranking]
	streaks  pool[streak]
	buffer   []int64
}

// New returns an empty cache.
func New(c *cluster.Cluster) *Cache { return &Cache{cluster: c} }

// Len returns the number of columns and rankings that are kept.
func (c *Cache) Len() int { return len(c.columns.byKey) + len(c.rankings.byKey) }

// limit returns the number of columns that may be kept.
func (c *Cache) limit() int {
	return min(max(maxCells/(len(c.cluster.Nodes)+1), minColumns), maxColumns)
}

// Get returns a column that is up to date, and stays so for the rest of the attempt. source computes the values that are missing.
//
// It returns nil the first time that it sees a key of the scope NodePods. Such a key
// stands for a pod's requests, and most of those never come again, so a column would be wasted.
func (c *Cache) Get(key Key, scope framework.Scope, source framework.Scorer) *Column {
	column, cached := c.columns.get(key, c.limit())
	if !cached && scope == framework.NodePods {
		column.filled = false
		return nil
	}
	journal := &c.cluster.Edits
	if scope == framework.NodeObject {
		journal = &c.cluster.NodeEdits
	}
	var changed []int32
	patchable := false
	if cached && column.filled {
		changed, patchable = journal.Since(column.synced)
	}
	column.filled = true
	column.synced = journal.End()
	if !patchable || len(changed) > len(c.cluster.Nodes)/2 {
		column.fill(c.cluster.AllNodes(), source)
	} else if len(changed) > 0 {
		c.patch(column, changed, source)
	}
	return column
}

// fill is given all nodes, in the order of their slots.
func (c *Column) fill(nodes cluster.Set, source framework.Scorer) {
	c.Values = slices.Grow(c.Values[:0], len(nodes.Slots))[:len(nodes.Slots)]
	if labels, only := labelsReadBy(source); only {
		score := make([]int64, 1)
		cluster.FillByPool(nodes.Cluster, labels, c.Values, func(node *cluster.Node) int64 {
			source.Score(cluster.Set{Cluster: nodes.Cluster, Slots: nodes.Slots[node.Slot:][:1]}, score)
			return score[0]
		})
	} else {
		source.Score(nodes, c.Values)
	}
	c.poolsVersion = 0
	nonZero := 0
	for _, value := range c.Values {
		if value != 0 {
			nonZero++
		}
	}
	c.NonZero = nonZero
}

// labelsReadBy returns false unless the source, or the filter that it presents, reads only some labels and the taints.
func labelsReadBy(source framework.Scorer) (labels []string, only bool) {
	reader, ok := source.(framework.LabelReader)
	if codes, isFilter := source.(Codes); isFilter {
		reader, ok = codes.Filter.(framework.LabelReader)
	}
	if !ok {
		return nil, false
	}
	return reader.NodeLabels()
}

// patch recomputes the changed slots, which may include those of new nodes.
func (c *Cache) patch(column *Column, changed []int32, source framework.Scorer) {
	column.poolsVersion = 0
	for len(column.Values) < len(c.cluster.Nodes) {
		column.Values = append(column.Values, 0)
	}
	c.buffer = slices.Grow(c.buffer[:0], len(changed))[:len(changed)]
	source.Score(cluster.Set{Cluster: c.cluster, Slots: changed}, c.buffer)
	for i, slot := range changed {
		if column.Values[slot] != 0 {
			column.NonZero--
		}
		column.Values[slot] = c.buffer[i]
		if c.buffer[i] != 0 {
			column.NonZero++
		}
	}
}

// Sift keeps, in place, the slots that pass the filter whose codes the column holds.
func (c *Column) Sift(slots []int32) []int32 {
	values := c.Values
	return cluster.Keep(slots, func(slot int32) bool { return values[slot] == 0 })
}

// Codes presents a filter as a scorer, so that its codes can be kept in a column too.
type Codes struct{ framework.Filter }

// Score fills in the filter's codes.
func (f Codes) Score(nodes cluster.Set, codes []int64) {
	// Sift is much quicker than a Check of each node, and most nodes pass. Only the others need Check, for their code.
	const fewNodes = 16
	var passed []int32
	if bulk, ok := f.Filter.(framework.BulkFilter); ok && len(nodes.Slots) > fewNodes {
		slots := nodes.Scratch.Counts.Zeros(len(nodes.Slots))
		copy(slots, nodes.Slots)
		passed = bulk.Sift(cluster.Set{Cluster: nodes.Cluster, Slots: slots})
	}
	for i, slot := range nodes.Slots {
		if len(passed) > 0 && passed[0] == slot {
			codes[i] = int64(framework.Pass)
			passed = passed[1:]
		} else {
			codes[i] = int64(f.Check(nodes.Nodes[slot]))
		}
	}
}
