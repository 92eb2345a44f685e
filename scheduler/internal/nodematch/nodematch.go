// Package nodematch holds what the plugins that read a pod's node selector and required node affinity share.
package nodematch

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Required returns the pod's required node affinity, or nil.
func Required(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Key is equal for pods with the same selector and required affinity, and empty for a pod with neither.
func Key(spec *corev1.PodSpec) string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		key = strconv.AppendQuote(strconv.AppendQuote(key, name), spec.NodeSelector[name])
	}
	if required := Required(spec); required != nil {
		key = append(key, '!')
		for i := range required.NodeSelectorTerms {
			key = AppendTerm(key, &required.NodeSelectorTerms[i])
		}
	}
	return string(key)
}

// AppendTerm appends a form of the term that no other term has.
func AppendTerm(key []byte, term *corev1.NodeSelectorTerm) []byte {
	for _, requirements := range [][]corev1.NodeSelectorRequirement{term.MatchExpressions, term.MatchFields} {
		for _, r := range requirements {
			key = strconv.AppendQuote(strconv.AppendQuote(append(key, ','), r.Key), string(r.Operator))
			for _, value := range r.Values {
				key = strconv.AppendQuote(key, value)
			}
		}
		key = append(key, ';')
	}
	return key
}
