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

// NodeAffinityLabels returns the labels that a pod's selector and required affinity read. It is false if they read a field too.
func NodeAffinityLabels(spec *corev1.PodSpec) (labels []string, only bool) {
	labels = slices.Collect(maps.Keys(spec.NodeSelector))
	if required := RequiredAffinity(spec); required != nil {
		for i := range required.NodeSelectorTerms {
			labels, only = AppendLabels(labels, &required.NodeSelectorTerms[i])
			if !only {
				return nil, false
			}
		}
	}
	return labels, true
}

// AppendLabels appends the labels that a term reads. It is false if the term reads a field too.
func AppendLabels(labels []string, term *corev1.NodeSelectorTerm) (_ []string, only bool) {
	for i := range term.MatchExpressions {
		labels = append(labels, term.MatchExpressions[i].Key)
	}
	return labels, len(term.MatchFields) == 0
}

// NodeAffinityKey is equal for pods with the same selector and required affinity, and empty for a pod with neither.
func NodeAffinityKey(spec *corev1.PodSpec) string {
	key := make([]byte, 0, 256)
	if len(spec.NodeSelector) > 0 { // Sorting allocates even if there is nothing to sort.
		for _, name := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
			key = AppendText(AppendText(key, name), spec.NodeSelector[name])
		}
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
