// Package tainttoleration keeps pods off nodes whose taints they do not
// tolerate, and prefers nodes with few PreferNoSchedule taints.
//
// It is a good plugin to copy for a rule that depends on the pod, or that both filters and scores.
package tainttoleration

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// Name is the plugin's name in a configuration.
const Name = "TaintToleration"

// The code is negative because evicting pods would not help.
const untolerated framework.Code = -1

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

// Scope says that the rule reads only the Node object, so its results hold until that changes.
func (plugin) Scope() framework.Scope { return framework.NodeObject }

// PreFilter gives a Key that covers all that the filter reads of the pod. Pods with equal keys share their results.
func (plugin) PreFilter(in framework.Input) framework.Filtering {
	tolerations := in.Pod.Value.Spec.Tolerations
	return framework.Filtering{Filter: filter(tolerations), Key: match.TolerationsKey(tolerations)}
}

// PreScore leaves it to the core to turn the numbers of taints into scores, with the fewest as the best.
func (plugin) PreScore(in framework.Input) framework.Scoring {
	tolerations := in.Pod.Value.Spec.Tolerations
	return framework.Scoring{Scorer: scorer(tolerations), Key: match.TolerationsKey(tolerations), Scale: framework.FewerIsBest}
}

// filter is the pod's tolerations.
type filter []corev1.Toleration

func (f filter) Check(node *cluster.Node) framework.Code {
	if !match.ToleratesNode(f, node.Object) {
		return untolerated
	}
	return framework.Pass
}

// NodeLabels is optional. It says that the filter reads only taints, which spares the core from asking about each node.
func (filter) NodeLabels() ([]string, bool) { return nil, true }

func (filter) Reasons(framework.Code) []string { return []string{"node(s) had untolerated taint(s)"} }

func (f filter) Explain(node *cluster.Node, _ framework.Code) framework.Detail {
	var described []string
	var cause framework.Cause
	for i := range node.Object.Spec.Taints {
		taint := &node.Object.Spec.Taints[i]
		if !match.TaintBlocks(f, taint) {
			continue
		}
		described = append(described, taint.ToString()+f.describeBounds(taint))
		cause.Taints = append(cause.Taints, *taint)
		if match.IsLifecycleTaint(taint.Key) {
			cause.Distance |= framework.OutOfService
		} else {
			cause.Distance |= framework.Dedicated
		}
	}
	// There is no Fix, since a taint is there for a reason that this rule cannot see.
	return framework.Detail{Text: "untolerated taint " + strings.Join(described, ", "), Effort: float64(len(described)), Cause: cause}
}

// describeBounds gives the numbers with which the pod's Gt and Lt tolerations compare a taint's value, or "" if none does.
func (f filter) describeBounds(taint *corev1.Taint) string {
	var bounds []string
	for i := range f {
		switch t := &f[i]; {
		case !match.AppliesTo(t, taint):
		case t.Operator == corev1.TolerationOpGt:
			bounds = append(bounds, "above "+t.Value)
		case t.Operator == corev1.TolerationOpLt:
			bounds = append(bounds, "below "+t.Value)
		}
	}
	if len(bounds) == 0 {
		return ""
	}
	return " (the pod tolerates plain integers " + strings.Join(bounds, " or ") + ")"
}

// scorer is the pod's tolerations. A node's raw score is the number of taints that count against it.
type scorer []corev1.Toleration

func (s scorer) countsAgainst(taint *corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectPreferNoSchedule && !match.Tolerated(s, taint)
}

func (s scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = int64(len(taintsWhere(node, s.countsAgainst)))
	}
}

func (scorer) NodeLabels() ([]string, bool) { return nil, true }

func (s scorer) Explain(node *cluster.Node) string {
	if found := taintsWhere(node, s.countsAgainst); len(found) > 0 {
		return "had " + strings.Join(found, ", ")
	}
	return ""
}

// taintsWhere returns the node's taints that pass a test, as kubectl writes them.
func taintsWhere(node *cluster.Node, matches func(*corev1.Taint) bool) (found []string) {
	for i := range node.Object.Spec.Taints {
		if taint := &node.Object.Spec.Taints[i]; matches(taint) {
			found = append(found, taint.ToString())
		}
	}
	return found
}
