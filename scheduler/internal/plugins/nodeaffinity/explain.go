package nodeaffinity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	// There is no Fix, since the pod asks for other nodes on purpose.
	cause := framework.Cause{Distance: framework.NotSelected}
	if code == failsEnforced {
		return framework.Detail{Text: "outside the profile's addedAffinity", Effort: 1, Cause: cause}
	}
	var selector corev1.NodeSelectorTerm
	for _, name := range slices.Sorted(maps.Keys(f.spec.NodeSelector)) {
		selector.MatchExpressions = append(selector.MatchExpressions,
			corev1.NodeSelectorRequirement{Key: name, Operator: corev1.NodeSelectorOpIn, Values: []string{f.spec.NodeSelector[name]}})
	}
	missed := append(unmet(&selector, node.Object), nearestTerm(match.RequiredAffinity(f.spec), node.Object)...)
	if len(missed) == 0 {
		return framework.Detail{Text: "the required node affinity has no term that can match", Effort: 1, Cause: cause}
	}
	var texts []string
	for _, m := range missed {
		why := m.has
		if m.invalid != "" && f.explainsInvalidTerms {
			why = "which no node can meet because " + m.invalid
		}
		texts = append(texts, "wants "+m.want+", "+why)
	}
	return framework.Detail{Text: strings.Join(texts, "; "), Effort: float64(len(missed)), Cause: cause}
}

// miss is a requirement that a node does not meet.
type miss struct {
	want, has string
	invalid   string // why the requirement does not parse, if it does not
}

// whyInvalid explains a requirement that the API server accepts and kube-scheduler cannot parse. It is "" for any other.
func whyInvalid(r corev1.NodeSelectorRequirement) string {
	compares := r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt
	for _, value := range r.Values {
		_, err := strconv.ParseInt(value, 10, 64)
		if compares && err != nil {
			return fmt.Sprintf("%q is not an integer", value)
		}
		if len(validation.IsValidLabelValue(value)) > 0 {
			return fmt.Sprintf("%q is not a valid label value", value)
		}
	}
	return ""
}

// nearestTerm returns what the node lacks for the term that it comes closest to, or nil if it matches one.
func nearestTerm(required *corev1.NodeSelector, node *corev1.Node) (nearest []miss) {
	if required == nil {
		return nil
	}
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		if matches(term, node) {
			return nil
		}
		if missed := unmet(term, node); len(missed) > 0 && (nearest == nil || len(missed) < len(nearest)) {
			nearest = missed
		}
	}
	return nearest
}

func unmet(term *corev1.NodeSelectorTerm, node *corev1.Node) (missed []miss) {
	for i, r := range term.MatchExpressions {
		if matches(&corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}, node) {
			continue
		}
		has := "has no such label"
		if value, ok := node.Labels[r.Key]; ok {
			has = "has " + r.Key + "=" + value
		}
		missed = append(missed, miss{want: describe(r), has: has, invalid: whyInvalid(r)})
	}
	for i, r := range term.MatchFields {
		if !matches(&corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]}, node) {
			missed = append(missed, miss{want: describe(r), has: "is " + node.Name})
		}
	}
	return missed
}

func matches(term *corev1.NodeSelectorTerm, node *corev1.Node) bool {
	return match.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{*term}}).Matches(node)
}

func describe(r corev1.NodeSelectorRequirement) string {
	values := strings.Join(r.Values, ", ")
	switch {
	case r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1:
		return r.Key + "=" + values
	case r.Operator == corev1.NodeSelectorOpExists:
		return "the label " + r.Key
	case r.Operator == corev1.NodeSelectorOpDoesNotExist:
		return "no label " + r.Key
	case r.Operator == corev1.NodeSelectorOpGt:
		return r.Key + " > " + values
	case r.Operator == corev1.NodeSelectorOpLt:
		return r.Key + " < " + values
	default:
		return fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), values)
	}
}

func (s *scorer) Explain(node *cluster.Node) string {
	var met []string
	for i := range s.terms {
		term := &s.terms[i].Preference
		if !matches(term, node.Object) {
			continue
		}
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			met = append(met, describe(r))
		}
	}
	if len(met) == 0 {
		return ""
	}
	return "matched " + strings.Join(met, ", ")
}
