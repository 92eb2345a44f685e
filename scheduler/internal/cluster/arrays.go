package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// maxLedgers bounds the ledgers beside those of cpu and memory. It is enough for all that one pod may request.
const maxLedgers = 64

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
		return c.otherLedger(name)
	}
}

func (c *Cluster) otherLedger(name corev1.ResourceName) *ResourceArrays {
	d := &c.dense
	for _, ledger := range d.others {
		if ledger.name == name {
			ledger.idle = 0
			return ledger
		}
	}
	ledger := &ResourceArrays{name: name}
	ledger.resize(len(c.Nodes))
	for _, node := range c.Nodes {
		ledger.copy(node, name)
	}
	if len(d.others) == maxLedgers {
		d.others = slices.Delete(d.others, 0, 1)
	}
	d.others = append(d.others, ledger)
	return ledger
}

// copyToLedgers also drops each ledger that has cost more to keep up than it would to build again.
func (d *dense) copyToLedgers(node *Node) {
	d.cpu.copy(node, corev1.ResourceCPU)
	d.memory.copy(node, corev1.ResourceMemory)
	for _, ledger := range d.others {
		ledger.copy(node, ledger.name)
		ledger.idle++
	}
	d.others = slices.DeleteFunc(d.others, func(ledger *ResourceArrays) bool { return ledger.idle > len(d.slots) })
}

func (l *ResourceArrays) copy(node *Node, name corev1.ResourceName) {
	l.Allocatable[node.Slot], l.Requested[node.Slot] = node.Amounts(name)
	l.NonZero[node.Slot] = node.NonZero(name)
}

func (l *ResourceArrays) resize(n int) {
	l.Allocatable = resize(l.Allocatable, n)
	l.Requested = resize(l.Requested, n)
	l.NonZero = resize(l.NonZero, n)
}
