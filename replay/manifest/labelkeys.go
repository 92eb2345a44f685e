package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// labelKeys is one list of matchLabelKeys or mismatchLabelKeys, with the selector that it adds to.
type labelKeys struct {
	selector *metav1.LabelSelector
	keys     []string
	operator metav1.LabelSelectorOperator
}

func labelKeysOf(spec *corev1.PodSpec) []labelKeys {
	var all []labelKeys
	add := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		if selector != nil && len(keys) > 0 {
			all = append(all, labelKeys{selector: selector, keys: keys, operator: operator})
		}
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		add(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	for _, rules := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms := slices.Clone(rules.RequiredDuringSchedulingIgnoredDuringExecution)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
		for _, term := range terms {
			add(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
			add(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
	}
	return all
}

// mergeLabelKeys writes the pod's own values for those keys into the selectors, as the API server does.
func mergeLabelKeys(pod *corev1.Pod) {
	for _, list := range labelKeysOf(&pod.Spec) {
		merged := map[string]bool{}
		for _, requirement := range list.selector.MatchExpressions {
			if requirement.Operator == list.operator && slices.Equal(requirement.Values, []string{pod.Labels[requirement.Key]}) {
				merged[requirement.Key] = true
			}
		}
		for _, key := range list.keys {
			if value, ok := pod.Labels[key]; ok && !merged[key] {
				merged[key] = true
				requirement := metav1.LabelSelectorRequirement{Key: key, Operator: list.operator, Values: []string{value}}
				list.selector.MatchExpressions = append(list.selector.MatchExpressions, requirement)
			}
		}
	}
}
