package cluster

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Topology numbers the values that the nodes have for one label.
type Topology struct {
	Domain        []int32  // by slot; -1 if the node lacks the label
	Values        []string // by domain
	HasUnlabelled bool     // some node lacks the label
}

// nodeLabels is what is known of all nodes' labels together.
type nodeLabels struct {
	nodes   map[string]int // how many have each label
	version uint64         // moves when a node comes, goes or is relabelled
}

// AnyNodeHas reports whether some node has a label.
func (c *Cluster) AnyNodeHas(label string) bool { return c.nodeLabels.nodes[label] > 0 }

// Topology returns the domains of a label. The labels that no node has share one, so naming many of them costs nothing.
func (c *Cluster) Topology(label string) *Topology {
	id := derivedKey{of: reflect.TypeFor[*Topology]()}
	if c.AnyNodeHas(label) {
		id.key = label
		id.known = true
	}
	return remember(c.derived, id, c.nodeLabels.version, func() *Topology { return c.newTopology(label) })
}

func (c *Cluster) newTopology(label string) *Topology {
	t := &Topology{Domain: make([]int32, len(c.Nodes))}
	numbers := map[string]int32{}
	for slot, node := range c.Nodes {
		value, ok := node.Object.Labels[label]
		if !ok {
			t.Domain[slot] = -1
			t.HasUnlabelled = true
			continue
		}
		number, known := numbers[value]
		if !known {
			number = int32(len(t.Values))
			numbers[value] = number
			t.Values = append(t.Values, value)
		}
		t.Domain[slot] = number
	}
	return t
}

// Domain is the nodes that have one value of a label.
type Domain struct {
	Value string
	Slots []int32
}

// Domains returns the domains of a label, sorted by value. The caller must not change them.
func (c *Cluster) Domains(label string) []Domain {
	if !c.AnyNodeHas(label) {
		return nil
	}
	return DeriveFromLabels(c, label, func() []Domain {
		topology := c.Topology(label)
		domains := make([]Domain, len(topology.Values))
		for slot, number := range topology.Domain {
			if number >= 0 {
				domains[number].Value = topology.Values[number]
				domains[number].Slots = append(domains[number].Slots, int32(slot))
			}
		}
		slices.SortFunc(domains, func(a, b Domain) int { return strings.Compare(a.Value, b.Value) })
		return domains
	})
}

// countLabels follows a node from one version to the next. Either may be nil.
func (c *Cluster) countLabels(before, after *corev1.Node) {
	if before != nil && after != nil && maps.Equal(before.Labels, after.Labels) {
		return
	}
	c.nodeLabels.version++
	counts := c.nodeLabels.nodes
	// The new labels come first, so that one that stays does not vanish in between.
	if after != nil {
		for label := range after.Labels {
			counts[label]++
			if counts[label] == 1 {
				c.terms.keyAppeared(label)
			}
		}
	}
	if before != nil {
		for label := range before.Labels {
			counts[label]--
			if counts[label] == 0 {
				delete(counts, label)
				c.terms.keyVanished(label)
			}
		}
	}
}
