package podtopologyspread

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// eligibleDomains is the nodes whose pods count for a constraint, and the domains that they make up.
type eligibleDomains struct {
	*cluster.Topology
	counter counter // by domain
	domains []int32 // each once
}

// policies are a constraint's node inclusion policies.
type policies struct{ honorAffinity, honorTaints bool }

// eligibleNodes is the nodes that have some keys and pass some policies.
type eligibleNodes struct {
	bySlot []bool
	byKey  map[string]*eligibleDomains // by topology key
}

// domainFinder finds the eligible domains of one pod's constraints. A node must have the keys of all of required.
type domainFinder struct {
	in       framework.Input
	required []constraint

	// These are kept from the last constraint, since a pod's constraints nearly always have the same policies.
	policies policies
	eligible *eligibleNodes
}

func (f *domainFinder) of(c constraint) *eligibleDomains {
	p := policies{
		honorAffinity: c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		honorTaints:   c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	if f.eligible == nil || f.policies != p {
		f.policies = p
		f.eligible = f.keptEligible(p)
	}
	nodes := f.eligible
	found := nodes.byKey[c.TopologyKey]
	if found == nil {
		found = newEligibleDomains(f.in.Cluster.Topology(c.TopologyKey), nodes)
		nodes.byKey[c.TopologyKey] = found
	}
	return found
}

func (f *domainFinder) keptEligible(p policies) *eligibleNodes {
	find := func() *eligibleNodes { return f.findEligible(p) }
	if p.honorTaints {
		return cluster.Derive(f.in.Cluster, f.key(p), find, eventlog.KindNode)
	}
	return cluster.DeriveFromLabels(f.in.Cluster, f.key(p), find)
}

// key is equal for pods for which findEligible gives the same nodes.
func (f *domainFinder) key(p policies) string {
	spec := &f.in.Pod.Value.Spec
	key := make([]byte, 0, 256)
	for _, c := range f.required {
		key = match.AppendText(key, c.TopologyKey)
	}
	if p.honorAffinity {
		key = append(append(key, 'a'), match.NodeAffinityKey(spec)...)
	}
	if p.honorTaints {
		key = append(append(key, 't'), match.TolerationsKey(spec.Tolerations)...)
	}
	return string(key)
}

func (f *domainFinder) findEligible(p policies) *eligibleNodes {
	pod := f.in.Pod.Value
	nodes := f.in.Cluster.Nodes
	affinity := match.NewRequiredNodeAffinity(&pod.Spec)
	admits := func(n *cluster.Node) bool {
		node := n.Object
		for _, c := range f.required {
			if _, has := node.Labels[c.TopologyKey]; !has {
				return false
			}
		}
		if p.honorAffinity && !affinity.Matches(node) {
			return false
		}
		return !p.honorTaints || match.ToleratesNode(pod.Spec.Tolerations, node)
	}
	result := &eligibleNodes{bySlot: make([]bool, len(nodes)), byKey: map[string]*eligibleDomains{}}
	labels, only := match.NodeAffinityLabels(&pod.Spec)
	if !only {
		for slot, node := range nodes {
			result.bySlot[slot] = admits(node)
		}
		return result
	}
	for _, c := range f.required {
		labels = append(labels, c.TopologyKey)
	}
	cluster.FillByPool(f.in.Cluster, labels, result.bySlot, admits)
	return result
}

func newEligibleDomains(topology *cluster.Topology, nodes *eligibleNodes) *eligibleDomains {
	f := &eligibleDomains{Topology: topology, counter: counter{binOf: make([]int32, len(nodes.bySlot)), bins: len(topology.Values)}}
	seen := make([]bool, len(topology.Values))
	for slot, domain := range topology.Domain {
		if !nodes.bySlot[slot] {
			domain = -1
		}
		f.counter.binOf[slot] = domain
		if domain >= 0 && !seen[domain] {
			seen[domain] = true
			f.domains = append(f.domains, domain)
		}
	}
	return f
}
