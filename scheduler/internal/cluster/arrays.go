package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// maxOtherResources bounds the resources that have arrays beside cpu and memory. It is enough for all that one pod may request.
const maxOtherResources = 64

// ResourceArrays is one resource on every node, by slot.
type ResourceArrays struct {
	Allocatable, Requested []int64
	NonZero                []int64 // Requested, with the scoring defaults for cpu and memory

	name corev1.ResourceName
	idle int // how many changes it has followed since it was last asked for
}

// Resource returns a resource's amounts, which are valid until the cluster changes.
func (c *Cluster) Resource(name corev1.ResourceName) *ResourceArrays {
	switch name {
	case corev1.ResourceCPU:
		return &c.dense.cpu
	case corev1.ResourceMemory:
		return &c.dense.memory
	default:
		return c.otherResource(name)
	}
}

// otherResource builds a resource's arrays on first use, since most clusters name many resources that few pods ask for.
func (c *Cluster) otherResource(name corev1.ResourceName) *ResourceArrays {
	d := &c.dense
	for _, arrays := range d.others {
		if arrays.name == name {
			arrays.idle = 0
			return arrays
		}
	}
	arrays := &ResourceArrays{name: name}
	arrays.resize(len(c.Nodes))
	for _, node := range c.Nodes {
		arrays.copy(node, name)
	}
	if len(d.others) == maxOtherResources {
		d.others = slices.Delete(d.others, 0, 1)
	}
	d.others = append(d.others, arrays)
	return arrays
}

// copyResources also drops the arrays that have cost more to keep up than they would to build again.
func (d *dense) copyResources(node *Node) {
	d.cpu.copy(node, corev1.ResourceCPU)
	d.memory.copy(node, corev1.ResourceMemory)
	for _, arrays := range d.others {
		arrays.copy(node, arrays.name)
		arrays.idle++
	}
	d.others = slices.DeleteFunc(d.others, func(arrays *ResourceArrays) bool { return arrays.idle > len(d.slots) })
}

func (r *ResourceArrays) copy(node *Node, name corev1.ResourceName) {
	r.Allocatable[node.Slot], r.Requested[node.Slot] = node.Amounts(name)
	r.NonZero[node.Slot] = node.NonZero(name)
}

func (r *ResourceArrays) resize(n int) {
	r.Allocatable = resize(r.Allocatable, n)
	r.Requested = resize(r.Requested, n)
	r.NonZero = resize(r.NonZero, n)
}
