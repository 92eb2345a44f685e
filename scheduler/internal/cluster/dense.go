package cluster

import (
	"iter"
	"slices"
	"strings"
)

// Set is some of a cluster's nodes. A pass that needs only numbers reads them
// by slot from dense arrays, and never touches the nodes themselves.
type Set struct {
	*Cluster
	Slots []int32
}

// All yields each node with its index in Slots.
func (s Set) All() iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) {
		for i, slot := range s.Slots {
			if !yield(i, s.Nodes[slot]) {
				return
			}
		}
	}
}

// List returns the nodes in the order of Slots.
func (s Set) List() []*Node {
	list := make([]*Node, len(s.Slots))
	for i, node := range s.All() {
		list[i] = node
	}
	return list
}

// Keep narrows slots, in place and in order, to those that pass a test. It stores every slot and then
// advances only past those that pass, so once it is inlined with its test there is no branch to mispredict.
func Keep(slots []int32, test func(slot int32) bool) []int32 {
	kept := 0
	for _, slot := range slots {
		slots[kept] = slot
		if test(slot) {
			kept++
		}
	}
	return slots[:kept]
}

// AllNodes returns all nodes, in the order of their slots.
func (c *Cluster) AllNodes() Set { return Set{Cluster: c, Slots: c.dense.slots} }

// dense repeats, by slot, the numbers of each node that every decision reads.
type dense struct {
	slots       []int32 // 0, 1, 2 and so on
	cpu, memory ResourceArrays
	others      []*ResourceArrays // of the other resources that pods asked for lately, oldest first
	podRoom     []int64
	turns       []uint64
	ranks       []int32  // by name; valid while ranked is set
	poolKeys    []string // empty until the pools have seen the present Node object
	sorted      []*Node  // by name
	ranked      bool     // turns reflects sorted
}

// PodRoom returns, by slot, how many more pods each node takes.
func (c *Cluster) PodRoom() []int64 { return c.dense.podRoom }

// Turns returns, by slot, the numbers that break a tie between nodes: the lower one wins, as in Node.Before.
// A node that was never chosen has its rank by name. Any other comes after those, by when it was last chosen.
func (c *Cluster) Turns() []uint64 {
	d := &c.dense
	if !d.ranked {
		for rank, node := range d.sorted {
			d.ranks[node.Slot] = int32(rank)
			d.copyTurn(node)
		}
		d.ranked = true
	}
	return d.turns
}

func (d *dense) copyTurn(node *Node) {
	const afterEveryRank = 1 << 32
	if node.LastChosen != 0 {
		d.turns[node.Slot] = afterEveryRank + node.LastChosen
	} else {
		d.turns[node.Slot] = uint64(d.ranks[node.Slot])
	}
}

// copy brings a node's slot up to date in every array.
func (d *dense) copy(node *Node) {
	d.podRoom[node.Slot] = node.PodRoom()
	d.copyTurn(node)
	d.copyResources(node)
}

// addOrRemove resizes the arrays for a node that has just gained or lost its slot.
func (d *dense) addOrRemove(node *Node) {
	i, listed := slices.BinarySearchFunc(d.sorted, node, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	if listed {
		d.sorted = slices.Delete(d.sorted, i, i+1)
	} else {
		d.sorted = slices.Insert(d.sorted, i, node)
	}
	n := len(d.sorted)
	d.slots = resize(d.slots, n)
	d.podRoom = resize(d.podRoom, n)
	d.turns = resize(d.turns, n)
	d.ranks = resize(d.ranks, n)
	d.poolKeys = resize(d.poolKeys, n)
	d.ranked = false
	if !listed {
		d.slots[n-1] = int32(n - 1)
	}
	d.cpu.resize(n)
	d.memory.resize(n)
	for _, arrays := range d.others {
		arrays.resize(n)
	}
}

// Zeroed returns n zero values, in the memory of s if that is enough.
func Zeroed[T any](s []T, n int) []T {
	s = resize(s[:0], n)
	clear(s)
	return s
}

func resize[T any](s []T, n int) []T { return slices.Grow(s, max(n-len(s), 0))[:n] }

// SortByName sorts some of the cluster's nodes, each of which may be listed once. It compares no names, and takes a pass over all nodes.
func (c *Cluster) SortByName(nodes []*Node) {
	listed := c.Scratch.Counts.Zeros(len(c.Nodes))
	for _, node := range nodes {
		listed[node.Slot] = 1
	}
	nodes = nodes[:0]
	for _, node := range c.dense.sorted {
		if listed[node.Slot] != 0 {
			nodes = append(nodes, node)
		}
	}
}
