package dynamicresources

import (
	"crypto/sha256"
	"sync"
	"unique"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
)

const (
	maxResults = 1 << 14 // enough for a few templates on each of several thousand nodes
	maxDemands = 16
)

// resultCache keeps the allocator's results under all of their inputs, so none is ever out of date.
// Questions on several goroutines share it.
type resultCache struct {
	mutex    sync.Mutex
	byInputs *memo.Map[inputs, unique.Handle[result]]
	// latest has, for each demand, the last result for each slot. It saves hashing the inputs of a node whose
	// nodeDevices is still the same value.
	latest *memo.Map[[sha256.Size]byte, []nodeResult]
}

type inputs struct {
	demand, slices [sha256.Size]byte
	used           string
	lacked         resourceSet
}

func inputsOf(d *demand, node *nodeResult) inputs {
	return inputs{demand: d.hash, slices: node.hash, used: node.used, lacked: node.lacked}
}

func resultCacheOf(c *cluster.Cluster) *resultCache {
	return cluster.Derive(c, "", func() *resultCache {
		return &resultCache{
			byInputs: memo.New[inputs, unique.Handle[result]](maxResults),
			latest:   memo.New[[sha256.Size]byte, []nodeResult](maxDemands),
		}
	})
}

// fill gives a question's nodes the results that are kept.
func (c *resultCache) fill(q *question) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	latest, _ := c.latest.Get(q.demand.hash)
	for i := range q.nodes {
		node := &q.nodes[i]
		if node.known() {
			continue
		}
		for len(latest) <= node.slot {
			latest = append(latest, nodeResult{})
		}
		last := &latest[node.slot]
		if last.nodeDevices != node.nodeDevices || !last.known() {
			last.nodeDevices = node.nodeDevices
			last.result, _ = c.byInputs.Get(inputsOf(q.demand, node))
		}
		node.result = last.result
	}
	c.latest.Put(q.demand.hash, latest)
}

func (c *resultCache) put(d *demand, node *nodeResult) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.byInputs.Put(inputsOf(d, node), node.result)
	if latest, _ := c.latest.Get(d.hash); node.slot < len(latest) {
		latest[node.slot] = *node
	}
}
