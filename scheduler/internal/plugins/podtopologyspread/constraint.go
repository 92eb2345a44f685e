package podtopologyspread

import (
	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// maxUnknownKeys is how many constraints with a key that no node has are kept, for explanations.
// The first one already makes every node lack a label, so the others change no answer.
const maxUnknownKeys = 8

type constraint struct {
	*corev1.TopologySpreadConstraint
	selector *labelindex.Selector
}

// parsed is a pod's own constraints. Pods with one spec and one set of labels share it.
type parsed struct {
	byKind map[corev1.UnsatisfiableConstraintAction][]constraint
	err    error
}

// constraints returns those of one kind that can affect the answer: the pod's own, or the defaults if it has none of either kind.
func (p *plugin) constraints(in framework.Input, kind corev1.UnsatisfiableConstraintAction) (list []constraint, err error) {
	if len(in.Pod.Value.Spec.TopologySpreadConstraints) > 0 {
		own := cluster.Parse(in.Cluster, in.Pod, func() parsed { return p.parse(in.Pod) })
		return withFewUnknownKeys(in.Cluster, own.byKind[kind]), own.err
	}
	var selector *labelindex.Selector
	for i := range p.defaults {
		if p.defaults[i].WhenUnsatisfiable != kind {
			continue
		}
		if list == nil {
			var found bool
			quoted := kind == corev1.DoNotSchedule
			selector, found = match.DefaultSelector(in.Cluster, in.Pod, quoted)
			if !found {
				return nil, nil
			}
		}
		list = append(list, constraint{TopologySpreadConstraint: &p.defaults[i], selector: selector})
	}
	return list, nil
}

func withFewUnknownKeys(c *cluster.Cluster, all []constraint) []constraint {
	unknown := 0
	for i := range all {
		if c.AnyNodeHas(all[i].TopologyKey) {
			continue
		}
		unknown++
		if unknown == maxUnknownKeys {
			return all[:i+1]
		}
	}
	return all
}

func (p *plugin) parse(pod *cluster.Pod) parsed {
	result := parsed{byKind: map[corev1.UnsatisfiableConstraintAction][]constraint{}}
	stated := pod.Value.Spec.TopologySpreadConstraints
	for i := range stated {
		selector, err := metav1.LabelSelectorAsSelector(stated[i].LabelSelector)
		if err != nil {
			return parsed{err: errors.Wrapf(err, "topologySpreadConstraints[%d]", i)}
		}
		// matchLabelKeys narrows the selector to the pods that have this pod's values for those labels.
		var alike []labels.Requirement
		for _, key := range stated[i].MatchLabelKeys {
			if value, ok := pod.Cohort.Labels[key]; ok && p.matchLabelKeys {
				same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
				alike = append(alike, same...)
			}
		}
		if len(alike) > 0 {
			selector = selector.Add(alike...)
		}
		// kube-scheduler does count the incoming pod itself, but one pod alone never exceeds maxSkew.
		if selector.Empty() && p.emptySelectorCountsNothing {
			selector = labels.Nothing()
		}
		kind := stated[i].WhenUnsatisfiable
		result.byKind[kind] = append(result.byKind[kind], constraint{TopologySpreadConstraint: &stated[i], selector: labelindex.NewSelector(selector)})
	}
	return result
}
