package podtopologyspread

import (
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/nodematch"
	"github.com/berth-scheduler/berth/scheduler/internal/peers"
	"github.com/berth-scheduler/berth/scheduler/internal/taints"
)

type constraint struct {
	*corev1.TopologySpreadConstraint
	selector cluster.Selector
}

type parsed struct {
	constraints []constraint
	err         error
}

// constraints returns those of one kind: the pod's own, or the defaults if it has none of either kind.
func (p *plugin) constraints(in framework.Input, kind corev1.UnsatisfiableConstraintAction) (list []constraint, err error) {
	if len(in.Pod.Value.Spec.TopologySpreadConstraints) > 0 {
		own := cluster.Parse(in.Cluster, in.Pod, func() parsed { return p.parse(in.Pod) })
		return slices.DeleteFunc(slices.Clone(own.constraints), func(c constraint) bool { return c.WhenUnsatisfiable != kind }), own.err
	}
	var selector cluster.Selector
	for i := range p.defaults {
		if p.defaults[i].WhenUnsatisfiable != kind {
			continue
		}
		if list == nil {
			var found bool
			if selector, found = peers.Selector(in.Cluster, in.Pod); !found {
				return nil, nil
			}
		}
		list = append(list, constraint{&p.defaults[i], selector})
	}
	return list, nil
}

func (p *plugin) parse(pod *cluster.Pod) (result parsed) {
	stated := pod.Value.Spec.TopologySpreadConstraints
	for i := range stated {
		selector, err := metav1.LabelSelectorAsSelector(stated[i].LabelSelector)
		if err != nil {
			return parsed{err: errors.Wrapf(err, "topologySpreadConstraints[%d]", i)}
		}
		for _, key := range stated[i].MatchLabelKeys {
			if value, ok := pod.Cohort.Labels[key]; ok && p.matchLabelKeys {
				same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
				selector = selector.Add(same...)
			}
		}
		// kube-scheduler does count the incoming pod itself, but one pod alone never exceeds maxSkew.
		if selector.Empty() && p.emptySelectorCountsNothing {
			selector = labels.Nothing()
		}
		result.constraints = append(result.constraints, constraint{&stated[i], cluster.NewSelector(selector)})
	}
	return result
}

// field is the nodes whose pods count for a constraint, and the domains that they make up.
type field struct {
	*cluster.Topology
	counts  []bool  // by slot
	domains []int32 // each once
}

// fieldOf admits the nodes that have the keys of all of required, and pass the constraint's inclusion policies.
func fieldOf(in framework.Input, c constraint, required []constraint) *field {
	spec := &in.Pod.Value.Spec
	honorAffinity := c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	honorTaints := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	key := strconv.Quote(c.TopologyKey)
	for _, other := range required {
		key += strconv.Quote(other.TopologyKey)
	}
	if honorAffinity {
		key += "a" + nodematch.Key(spec)
	}
	if honorTaints {
		key += "t" + taints.Key(spec.Tolerations)
	}
	return cluster.Derive(in.Cluster, key, func() *field {
		f := &field{Topology: in.Cluster.Topology(c.TopologyKey), counts: make([]bool, len(in.Cluster.Nodes))}
		affinity, seen := nodeaffinity.GetRequiredNodeAffinity(in.Pod.Value), make([]bool, len(f.Values))
		for slot, node := range in.Cluster.Nodes {
			counts := !slices.ContainsFunc(required, func(other constraint) bool { return !labels.Set(node.Object.Labels).Has(other.TopologyKey) })
			if counts && honorAffinity {
				counts, _ = affinity.Match(node.Object)
			}
			f.counts[slot] = counts && (!honorTaints || taints.Admit(spec.Tolerations, node.Object))
			if domain := f.Domain[slot]; f.counts[slot] && domain >= 0 && !seen[domain] {
				seen[domain], f.domains = true, append(f.domains, domain)
			}
		}
		return f
	}, eventlog.KindNode)
}

// tally counts the constraint's pods in each domain.
func (f *field) tally(in framework.Input, c constraint) []int32 {
	pods := in.Cluster.Scratch.Counts.Zeros(len(f.Values))
	for spot := range in.Cluster.Spots(c.selector, in.Pod.Namespace) {
		if slot := spot.Node.Slot; f.counts[slot] && f.Domain[slot] >= 0 {
			pods[f.Domain[slot]] += spot.Live
		}
	}
	return pods
}
