package nodeaffinity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	helper "k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// A node fails the profile's added affinity or the pod's own. Evicting pods would help with neither.
const (
	failsEnforced framework.Code = -1
	failsOwn      framework.Code = -2
)

func (p *plugin) PreFilter(in framework.Input) framework.Filtering {
	spec := &in.Pod.Value.Spec
	key := match.NodeAffinityKey(spec)
	if key == "" && p.enforced == nil {
		return framework.Filtering{}
	}
	result := framework.Filtering{Key: key, Filter: &filter{
		enforced: p.enforced, own: match.NewRequiredNodeAffinity(spec), spec: spec,
		explainsInvalidTerms: in.Cluster.Behaviours.ExplainsInvalidNodeTerms,
	}}
	// A DaemonSet's pod names its node, and then no other needs to be checked.
	result.Only = namedNodes(match.RequiredAffinity(spec))
	if result.Only != nil && len(result.Only) == 0 {
		result.Reject = "pod affinity terms conflict"
	}
	return result
}

// namedNodes returns the only nodes that can match, or nil unless every term names some. A node must
// be named by all such requirements of one term. The list is empty, and not nil, if no node is.
func namedNodes(required *corev1.NodeSelector) []string {
	if required == nil || len(required.NodeSelectorTerms) == 0 {
		return nil
	}
	union := []string{}
	for _, term := range required.NodeSelectorTerms {
		var names []string
		named := false
		for _, field := range term.MatchFields {
			if field.Key != metav1.ObjectNameField || field.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			if !named {
				names = slices.Clone(field.Values)
				named = true
			}
			listed := sets.New(field.Values...)
			names = slices.DeleteFunc(names, func(name string) bool { return !listed.Has(name) })
		}
		if !named {
			return nil
		}
		union = append(union, names...)
	}
	slices.Sort(union)
	return slices.Compact(union)
}

type filter struct {
	enforced *helper.NodeSelector
	own      match.RequiredNodeAffinity
	spec     *corev1.PodSpec

	explainsInvalidTerms bool
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	if f.enforced != nil && !f.enforced.Match(node.Object) {
		return failsEnforced
	}
	if !f.own.Matches(node.Object) {
		return failsOwn
	}
	return framework.Pass
}

func (f *filter) NodeLabels() ([]string, bool) {
	if f.enforced != nil {
		return nil, false
	}
	return match.NodeAffinityLabels(f.spec)
}

func (*filter) Reasons(code framework.Code) []string {
	if code == failsEnforced {
		return []string{"node(s) didn't match scheduler-enforced node affinity"}
	}
	return []string{"node(s) didn't match Pod's node affinity/selector"}
}
