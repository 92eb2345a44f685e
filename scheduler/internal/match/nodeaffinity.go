package match

import (
	"encoding/binary"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// RequiredAffinity returns the pod's required node affinity, or nil.
func RequiredAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// NodeAffinityKey is equal for pods with the same selector and required affinity, and empty for a pod with neither.
func NodeAffinityKey(spec *corev1.PodSpec) string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		key = AppendText(AppendText(key, name), spec.NodeSelector[name])
	}
	if required := RequiredAffinity(spec); required != nil {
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
			key = AppendText(AppendText(append(key, ','), r.Key), string(r.Operator))
			for _, value := range r.Values {
				key = AppendText(key, value)
			}
		}
		key = append(key, ';')
	}
	return key
}

// AppendText appends a string so that its end can be told. strconv.AppendQuote would copy the whole key for each one.
func AppendText(key []byte, text string) []byte {
	key = binary.AppendUvarint(append(key, '"'), uint64(len(text)))
	return append(key, text...)
}
