package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// MaxSum is where a sum over many nodes or pods is cut, so that a percentage of it stays within 64 bits.
const MaxSum = 1 << 56

// DomainUse is one resource, summed over the nodes of a domain.
type DomainUse struct{ Allocatable, NonZero int64 }

// domainUses is the sums of one resource in the domains of one label.
type domainUses struct {
	byDomain []DomainUse
	indexOf  []int  // by slot: the node's domain, or -1
	synced   uint64 // the position in Edits that the sums reflect
}

// DomainUses returns a resource's sums in the order of Domains. They are valid until the cluster changes.
// Only the domains whose nodes have changed since the last call are added up again.
func (c *Cluster) DomainUses(label string, name corev1.ResourceName) []DomainUse {
	domains := c.Domains(label)
	kept := DeriveFromLabels(c, label+" "+string(name), func() *domainUses { return &domainUses{} })
	changed, known := c.Edits.Since(kept.synced)
	kept.synced = c.Edits.End()
	if !known || kept.byDomain == nil {
		kept.reset(len(c.Nodes), domains)
		changed = c.dense.slots
	}
	arrays := c.Resource(name)
	summed := make([]bool, len(domains))
	for _, slot := range changed {
		if i := kept.indexOf[slot]; i >= 0 && !summed[i] {
			summed[i] = true
			slots := domains[i].Slots
			kept.byDomain[i] = DomainUse{Allocatable: sumOver(slots, arrays.Allocatable), NonZero: sumOver(slots, arrays.NonZero)}
		}
	}
	return kept.byDomain
}

func (u *domainUses) reset(nodes int, domains []Domain) {
	u.byDomain = make([]DomainUse, len(domains))
	u.indexOf = slices.Repeat([]int{-1}, nodes)
	for i, domain := range domains {
		for _, slot := range domain.Slots {
			u.indexOf[slot] = i
		}
	}
}

func sumOver(slots []int32, amounts []int64) (sum int64) {
	for _, slot := range slots {
		sum = min(sum+amounts[slot], MaxSum)
	}
	return sum
}
