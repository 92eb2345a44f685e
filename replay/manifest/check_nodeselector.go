package manifest

import (
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// These checks refuse only what the API server refuses. It accepts terms that the scheduler cannot parse, such as
// Gt "v5", so the scheduler's parser is no test: such a term matches no node, or fails the scoring of its own pod.

func (c *checker) nodeSelector(path *field.Path, selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	terms := path.Child("nodeSelectorTerms")
	c.require(terms, len(selector.NodeSelectorTerms) > 0)
	for i := range selector.NodeSelectorTerms {
		c.nodeSelectorTerm(terms.Index(i), &selector.NodeSelectorTerms[i])
	}
}

// nodeSelectorTerm does not check that values are valid label values. Preferred terms may hold any text,
// and so may the required terms of objects that were created before Kubernetes 1.33.
func (c *checker) nodeSelectorTerm(path *field.Path, term *corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchExpressions {
		c.nodeLabelRequirement(path.Child("matchExpressions").Index(i), requirement)
	}
	for i, requirement := range term.MatchFields {
		at := path.Child("matchFields").Index(i)
		oneOf(c, at.Child("operator"), requirement.Operator, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
		if len(requirement.Values) != 1 {
			c.invalid(at.Child("values"), requirement.Values, "must have exactly one value")
		}
	}
}

func (c *checker) nodeLabelRequirement(path *field.Path, requirement corev1.NodeSelectorRequirement) {
	c.add(metavalidation.ValidateLabelName(requirement.Key, path.Child("key"))...)
	oneOf(c, path.Child("operator"), requirement.Operator, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn,
		corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
	values := path.Child("values")
	c.plain(values, requirement.Values...)
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		c.require(values, len(requirement.Values) > 0)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if len(requirement.Values) > 0 {
			c.invalid(values, requirement.Values, "must be empty when operator is Exists or DoesNotExist")
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(requirement.Values) != 1 {
			c.invalid(values, requirement.Values, "must have exactly one value when operator is Gt or Lt")
		}
	}
}
