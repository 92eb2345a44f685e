package manifest

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func checkBudget(c *checker, budget *policyv1.PodDisruptionBudget) {
	c.labelSelector(specPath.Child("selector"), budget.Spec.Selector)
	if budget.Spec.MinAvailable != nil && budget.Spec.MaxUnavailable != nil {
		c.invalid(specPath.Child("maxUnavailable"), budget.Spec.MaxUnavailable.String(), "cannot be set together with minAvailable")
	}
	for name, amount := range map[string]*intstr.IntOrString{"minAvailable": budget.Spec.MinAvailable, "maxUnavailable": budget.Spec.MaxUnavailable} {
		if value, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true); amount != nil && (err != nil || value < 0) {
			c.invalid(specPath.Child(name), amount.String(), "must be a count or a percentage, and not negative")
		}
	}
}

// settleBudgets plays the disruption controller for budgets with no status. A pod on a node counts as healthy.
func (a *admission) settleBudgets() {
	var pods []*corev1.Pod
	for _, e := range a.admitted {
		if budget, ok := e.object.(*policyv1.PodDisruptionBudget); ok && !e.served && !e.stated {
			if pods == nil {
				pods = visible[*corev1.Pod](a)
			}
			budget.Status.DisruptionsAllowed = disruptionsAllowed(budget, pods)
		}
	}
}

// disruptionsAllowed takes a budget that checkBudget has passed, so nothing in it fails to parse.
func disruptionsAllowed(budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) int32 {
	selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	expected, healthy := 0, 0
	for _, pod := range pods {
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if pod.Namespace == budget.Namespace && !finished && selector.Matches(labels.Set(pod.Labels)) {
			expected++
			if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
				healthy++
			}
		}
	}
	desired := expected
	if amount := budget.Spec.MaxUnavailable; amount != nil {
		spare, _ := intstr.GetScaledValueFromIntOrPercent(amount, expected, true)
		desired = max(0, expected-spare)
	} else if amount := budget.Spec.MinAvailable; amount != nil {
		desired, _ = intstr.GetScaledValueFromIntOrPercent(amount, expected, true)
	}
	if allowed := healthy - desired; allowed > 0 && allowed <= math.MaxInt32 {
		return int32(allowed)
	}
	return 0
}
