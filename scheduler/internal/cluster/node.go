package cluster

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is a node with the pods that count against it.
type Node struct {
	Slot                      int // -1 for a name that has pods and no Node
	MaxPods                   int
	Allocatable, Requested    Resources
	NonZeroCPU, NonZeroMemory int64  // requests with the scoring defaults
	Pods                      []*Pod // most important first
	LastChosen                uint64
	Name                      string

	Object   *corev1.Node
	Nominees []*Pod // most important first

	// Added and Removed say how a NodeCopy differs from the real node in the same
	// slot. A filter that counts pods across the cluster corrects its counts by them.
	Added, Removed []*Pod
}

// Before breaks a tie: the node that was chosen longest ago, then the lowest name.
func (n *Node) Before(other *Node) bool {
	if n.LastChosen != other.LastChosen {
		return n.LastChosen < other.LastChosen
	}
	return n.Name < other.Name
}

// Lower returns the node's pods of strictly lower priority, most important first.
func (n *Node) Lower(priority int32) []*Pod {
	i := len(n.Pods)
	for i > 0 && n.Pods[i-1].Priority < priority {
		i--
	}
	return n.Pods[i:]
}

// PodRoom returns how many more pods the node takes; below zero if it has too many.
func (n *Node) PodRoom() int64 { return int64(n.MaxPods - len(n.Pods)) }

// Amounts returns how much the node has of a resource, and how much its pods request.
func (n *Node) Amounts(name corev1.ResourceName) (allocatable, requested int64) {
	switch name {
	case corev1.ResourceCPU:
		return n.Allocatable.cpu, n.Requested.cpu
	case corev1.ResourceMemory:
		return n.Allocatable.memory, n.Requested.memory
	default:
		return n.Allocatable.Get(name), n.Requested.Get(name)
	}
}

// NonZero returns the node's use of a resource, with the scoring defaults.
func (n *Node) NonZero(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return n.NonZeroCPU
	case corev1.ResourceMemory:
		return n.NonZeroMemory
	default:
		return n.Requested.Get(name)
	}
}

func (n *Node) count(usage *Usage, sign int64) {
	n.Requested.add(usage.Request, sign)
	n.NonZeroCPU += sign * usage.NonZeroCPU
	n.NonZeroMemory += sign * usage.NonZeroMemory
}

// Nominated yields the nodes that have nominees, in no fixed order.
func (c *Cluster) Nominated() iter.Seq[*Node] { return maps.Keys(c.nominated) }

// NominatedCount returns the number of nodes that have nominees.
func (c *Cluster) NominatedCount() int { return len(c.nominated) }

// nodeEntry returns the Node of a name, and makes one without a slot if need be: a pod can be seen before its node, or outlast it.
func (c *Cluster) nodeEntry(name string) *Node {
	node := c.byName[name]
	if node == nil {
		node = &Node{Slot: -1, Name: name}
		c.byName[name] = node
	}
	return node
}

func (c *Cluster) dropIfUnused(node *Node) {
	switch {
	case node.Object != nil || len(node.Pods) > 0 || len(node.Nominees) > 0:
	case c.pinned:
		c.unused.nodes[node] = struct{}{}
	default:
		delete(c.byName, node.Name)
	}
}

// SyncLastChosen follows the state when a rollback has taken back a binding to a node.
func (c *Cluster) SyncLastChosen(name string) {
	node := c.byName[name]
	chosen := c.State.LastChosen(name)
	if node != nil && node.LastChosen != chosen {
		node.LastChosen = chosen
		c.noteEdit(node)
	}
}

func (c *Cluster) syncNode(name string) {
	node := c.nodeEntry(name)
	object := c.State.Node(name)
	c.countImages(node, -1)
	c.countLabels(node.Object, object)
	node.Object = object
	c.countImages(node, +1)
	node.LastChosen = c.State.LastChosen(name)
	if object == nil {
		c.freeSlot(node)
		return
	}
	if node.Slot < 0 {
		node.Slot = len(c.Nodes)
		c.Nodes = append(c.Nodes, node)
		c.dense.addOrRemove(node)
	}
	allocatable := amounts(object.Status.Allocatable, maxAmount-1)
	node.Allocatable = Resources{}
	node.MaxPods = int(object.Status.Allocatable.Pods().Value())
	node.Allocatable.add(allocatable, +1)
	c.dense.poolKeys[node.Slot] = ""
	c.NodeEdits.add(node.Slot)
	c.noteEdit(node)
}

func (c *Cluster) noteEdit(node *Node) {
	if node != nil && node.Slot >= 0 {
		c.dense.copy(node)
		c.Edits.add(node.Slot)
	}
}

// Invalidate makes the caches recompute a slot, as they do when its pods change. It is for a Follower's Update.
func (c *Cluster) Invalidate(slot int32) { c.Edits.add(int(slot)) }

// freeSlot keeps the array dense by moving the last node into the free slot.
func (c *Cluster) freeSlot(node *Node) {
	if node.Slot >= 0 {
		last := c.Nodes[len(c.Nodes)-1]
		c.Nodes[node.Slot] = last
		c.dense.poolKeys[node.Slot] = ""
		last.Slot = node.Slot
		c.Nodes = c.Nodes[:len(c.Nodes)-1]
		node.Slot = -1
		c.dense.addOrRemove(node)
		c.noteEdit(last)
		c.NodeEdits.reset()
		c.Edits.reset()
	}
	c.dropIfUnused(node)
}

// insert keeps the pods in order, most important first.
func insert(pods []*Pod, pod *Pod) []*Pod {
	i, _ := slices.BinarySearchFunc(pods, pod, CompareImportance)
	return slices.Insert(pods, i, pod)
}

func without(pods []*Pod, pod *Pod) []*Pod {
	if i := slices.Index(pods, pod); i >= 0 {
		return slices.Delete(pods, i, i+1)
	}
	return pods
}
