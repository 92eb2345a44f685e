package podtopologyspread

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// field is the nodes whose pods count for a constraint, and the domains that they make up.
type field struct {
	*cluster.Topology
	counter counter // by domain
	domains []int32 // each once
}

// policies are a constraint's node inclusion policies.
type policies struct{ honorAffinity, honorTaints bool }

// eligible is the nodes that have some keys and pass some policies. It lasts until a node changes.
type eligible struct {
	bySlot []bool
	fields map[string]*field // by topology key
}

// fields finds the fields of one pod's constraints. A node must have the keys of all of required.
type fields struct {
	in       framework.Input
	required []constraint
	eligible map[policies]*eligible
}

func newFields(in framework.Input, required []constraint) *fields {
	return &fields{in: in, required: required, eligible: map[policies]*eligible{}}
}

func (f *fields) of(c constraint) *field {
	p := policies{
		honorAffinity: c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		honorTaints:   c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	nodes := f.eligible[p]
	if nodes == nil {
		nodes = cluster.Derive(f.in.Cluster, f.key(p), func() *eligible { return f.admit(p) }, eventlog.KindNode)
		f.eligible[p] = nodes
	}
	found := nodes.fields[c.TopologyKey]
	if found == nil {
		found = newField(f.in.Cluster.Topology(c.TopologyKey), nodes)
		nodes.fields[c.TopologyKey] = found
	}
	return found
}

// key is equal for pods for which admit gives the same nodes.
func (f *fields) key(p policies) string {
	spec := &f.in.Pod.Value.Spec
	var key []byte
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

func (f *fields) admit(p policies) *eligible {
	pod, nodes := f.in.Pod.Value, f.in.Cluster.Nodes
	affinity := match.NewRequiredNodeAffinity(&pod.Spec)
	admits := func(node *corev1.Node) bool {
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
	result := &eligible{bySlot: make([]bool, len(nodes)), fields: map[string]*field{}}
	for slot, node := range nodes {
		result.bySlot[slot] = admits(node.Object)
	}
	return result
}

func newField(topology *cluster.Topology, nodes *eligible) *field {
	f := &field{Topology: topology, counter: counter{binOf: make([]int32, len(nodes.bySlot)), bins: len(topology.Values)}}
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
