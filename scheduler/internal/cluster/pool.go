package cluster

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Pool is nodes that most rules cannot tell apart. They have the same taints, the same kinds of resource,
// about the same size, and the same value of every label that has few values, such as the zone.
type Pool struct {
	Root *Band // all its nodes; nil if it has none left

	key            string
	otherResources []corev1.ResourceName // that its nodes have, beside cpu and memory
}

// Pools holds each node in one Pool.
type Pools struct {
	List []*Pool
	Of   []int32 // by slot: the index in List
	// Version moves whenever Of may have changed. It is never 0.
	Version uint64

	labels   []string // whose values all nodes of a pool share
	chosenAt uint64   // the version of the Node objects for which the labels were chosen

	byKey   map[string]int32 // nil while the pools have to be built afresh
	keys    []uint64         // by slot: the sort key with which the node is in its pool's tree
	synced  uint64           // the position in Edits that the pools reflect
	scratch []byte
}

// Pools returns the pools, which are valid until the cluster changes.
func (c *Cluster) Pools() *Pools {
	p := &c.pools
	c.choosePoolLabels()
	changed, known := c.Edits.Since(p.synced)
	p.synced = c.Edits.End()
	if !known || p.byKey == nil {
		*p = Pools{Version: p.Version + 1, labels: p.labels, chosenAt: p.chosenAt, byKey: map[string]int32{}, synced: p.synced}
		p.Of = make([]int32, 0, len(c.Nodes))
		p.keys = make([]uint64, 0, len(c.Nodes))
		changed = c.dense.slots
	}
	for _, slot := range changed {
		c.moveInPools(slot)
	}
	for _, pool := range p.List {
		if pool.Root != nil {
			pool.Root.measure(c, pool)
		}
	}
	return p
}

// moveInPools puts a node that is new or has changed where it now belongs.
func (c *Cluster) moveInPools(slot int32) {
	p := &c.pools
	node := c.Nodes[slot]
	if int(slot) < len(p.Of) {
		old := p.List[p.Of[slot]]
		old.Root = old.Root.remove(slot, p.keys[slot])
	} else {
		// Slots are given out, and journalled, in order.
		p.Of = append(p.Of, -1)
		p.keys = append(p.keys, 0)
	}
	if key := c.dense.poolKeys[slot]; key == "" || p.Of[slot] < 0 {
		p.Of[slot] = p.find(node, key)
		c.dense.poolKeys[slot] = p.List[p.Of[slot]].key
		p.Version++
	}
	p.keys[slot] = sortKey(node, c.Turns()[slot])
	pool := p.List[p.Of[slot]]
	pool.Root = pool.Root.insert(slot, p.keys)
}

// find returns the index of a node's pool, which it adds if need be. knownKey is the node's key, or "".
func (p *Pools) find(node *Node, knownKey string) int32 {
	if knownKey == "" {
		p.scratch = appendPoolKey(p.scratch[:0], node, p.labels)
	} else {
		p.scratch = append(p.scratch[:0], knownKey...)
	}
	index, known := p.byKey[string(p.scratch)]
	if !known {
		index = int32(len(p.List))
		pool := &Pool{key: string(p.scratch), otherResources: node.Allocatable.otherNames()}
		p.byKey[pool.key] = index
		p.List = append(p.List, pool)
	}
	return index
}

// appendPoolKey encodes what the nodes of a pool have in common.
func appendPoolKey(key []byte, node *Node, labels []string) []byte {
	coder := wire.Writer(key)
	write := func(text string) { wire.String(coder, &text) }
	for _, label := range labels {
		value, has := node.Object.Labels[label]
		wire.Bool(coder, &has)
		write(value)
	}
	for _, size := range []int64{node.Allocatable.cpu, node.Allocatable.memory} {
		// The exponent and the first three bits of the fraction are equal for nearly equal sizes.
		magnitude := uint64(math.Float32bits(float32(size)) >> 20)
		wire.Uint(coder, &magnitude)
	}
	for _, name := range node.Allocatable.otherNames() {
		write(string(name))
	}
	write("") // No resource has this name, so it ends their list.
	for _, taint := range node.Object.Spec.Taints {
		write(taint.Key)
		write(taint.Value)
		write(string(taint.Effect))
	}
	return coder.Buffer()
}

// PoolsShare reports whether the nodes of each pool have the same value of a label, or all lack it.
func (c *Cluster) PoolsShare(label string) bool {
	c.choosePoolLabels()
	return !c.AnyNodeHas(label) || slices.Contains(c.pools.labels, label)
}

// FillByPool sets values[slot] to of(node) for every node. of may read only a node's taints and the
// given labels, so if the pools share those, it is called only once for each pool.
func FillByPool[T any](c *Cluster, labels []string, values []T, of func(*Node) T) {
	if !c.caches || slices.ContainsFunc(labels, func(label string) bool { return !c.PoolsShare(label) }) {
		for slot, node := range c.Nodes {
			values[slot] = of(node)
		}
		return
	}
	pools := c.Pools()
	byPool := make([]T, len(pools.List))
	for i, pool := range pools.List {
		if pool.Root != nil {
			byPool[i] = of(c.Nodes[pool.Root.anySlot()])
		}
	}
	for slot, pool := range pools.Of {
		values[slot] = byPool[pool]
	}
}

// choosePoolLabels takes the nodes' labels one by one, and keeps each that does not make the pools too many.
// That reads every label of every node, so it does nothing until there have been edits for half of the nodes.
func (c *Cluster) choosePoolLabels() {
	p := &c.pools
	version := c.versions[eventlog.KindNode] + 1
	if p.chosenAt != 0 && version-p.chosenAt <= uint64(len(c.Nodes)/2) {
		return
	}
	p.chosenAt = version
	p.byKey = nil // which also clears out the pools that have lost their nodes
	// A search does a little for every pool, which must stay far less than scoring every node.
	limit := min(16+len(c.Nodes)/64, 128)
	groups := make([]int32, len(c.Nodes))
	var labels []string
	for _, label := range c.poolLabelCandidates() {
		if finer := c.divide(groups, label, limit); finer != nil {
			groups = finer
			labels = append(labels, label)
		}
	}
	if !slices.Equal(labels, p.labels) {
		p.labels = labels
		clear(c.dense.poolKeys)
	}
}

// poolLabelCandidates puts the zone first, because the default spread needs it. A host name never groups nodes.
func (c *Cluster) poolLabelCandidates() []string {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.nodeLabels.nodes)), func(label string) bool {
		return label == corev1.LabelTopologyZone || label == corev1.LabelHostname
	})
	// Nodes that each have labels of their own must not make the choice quadratic.
	const maxCandidates = 256
	return append([]string{corev1.LabelTopologyZone}, others[:min(len(others), maxCandidates)]...)
}

// divide takes the number of each node's group by slot, and returns those of
// the groups whose nodes also agree on a label. It returns nil if they are more than limit.
func (c *Cluster) divide(groups []int32, label string, limit int) []int32 {
	type group struct {
		within int32
		value  string
		has    bool
	}
	numbers := map[group]int32{}
	finer := make([]int32, len(groups))
	for slot, node := range c.Nodes {
		value, has := node.Object.Labels[label]
		g := group{within: groups[slot], value: value, has: has}
		number, known := numbers[g]
		if !known {
			if len(numbers) == limit {
				return nil
			}
			number = int32(len(numbers))
			numbers[g] = number
		}
		finer[slot] = number
	}
	return finer
}

// Exceptions takes pods that were counted by the domains of a label, and returns the nodes that may have
// another count than the rest of their pool. It is false if no short list covers those. counted may be nil if it is not known.
func (c *Cluster) Exceptions(label string, topology *Topology, counted *Tally) (slots []int32, ok bool) {
	if c.PoolsShare(label) {
		return nil, true
	}
	oneNodeInEachDomain := len(topology.Values) == len(c.Nodes)
	if !oneNodeInEachDomain || counted == nil {
		return nil, false
	}
	return counted.Slots, true
}
