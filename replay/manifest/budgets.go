package manifest

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/eventlog/trim"
)

func checkBudget(c *checker, budget *policyv1.PodDisruptionBudget) {
	c.labelSelector(specPath.Child("selector"), budget.Spec.Selector)
	if budget.Spec.MinAvailable != nil && budget.Spec.MaxUnavailable != nil {
		c.invalid(specPath.Child("maxUnavailable"), budget.Spec.MaxUnavailable.String(), "cannot be set together with minAvailable")
	}
	for name, amount := range map[string]*intstr.IntOrString{"minAvailable": budget.Spec.MinAvailable, "maxUnavailable": budget.Spec.MaxUnavailable} {
		value, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true)
		if amount != nil && (err != nil || value < 0) {
			c.invalid(specPath.Child(name), amount.String(), "must be a count or a percentage, and not negative")
		}
	}
}

// computeBudgetStatuses plays the disruption controller for the budgets that came without a status.
func (a *admission) computeBudgetStatuses() {
	var budgets []*policyv1.PodDisruptionBudget
	for _, e := range a.admitted {
		if budget, ok := e.object.(*policyv1.PodDisruptionBudget); ok && !e.fromServer && !e.hasStatus {
			budgets = append(budgets, budget)
		}
	}
	if len(budgets) == 0 {
		return
	}
	pods := slices.DeleteFunc(listAll[*corev1.Pod](a), trim.IsFinished)
	var index labelIndex
	for _, pod := range pods {
		index.add(pod.Namespace, pod.Labels)
	}
	// Budgets with the same selector cover the same pods, which are counted once.
	counts := map[[2]string]podCount{}
	for _, budget := range budgets {
		key := [2]string{budget.Namespace, budget.Spec.Selector.String()}
		count, known := counts[key]
		if !known {
			selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector) // checkBudget has parsed it before.
			for _, position := range index.matching(budget.Namespace, selector) {
				count.add(pods[position])
			}
			counts[key] = count
		}
		budget.Status.DisruptionsAllowed = disruptionsAllowed(budget, count.expected, count.healthy)
	}
}

// podCount counts the pods that a budget covers. Any pod that is on a node and is not being deleted is healthy.
type podCount struct{ expected, healthy int }

func (c *podCount) add(pod *corev1.Pod) {
	c.expected++
	if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
		c.healthy++
	}
}

// disruptionsAllowed takes a budget that checkBudget has passed, so nothing in it fails to parse.
func disruptionsAllowed(budget *policyv1.PodDisruptionBudget, expected, healthy int) int32 {
	desired := expected
	if budget.Spec.MaxUnavailable != nil {
		spare, _ := intstr.GetScaledValueFromIntOrPercent(budget.Spec.MaxUnavailable, expected, true)
		desired = max(0, expected-spare)
	} else if budget.Spec.MinAvailable != nil {
		desired, _ = intstr.GetScaledValueFromIntOrPercent(budget.Spec.MinAvailable, expected, true)
	}
	allowed := healthy - desired
	if allowed > 0 && allowed <= math.MaxInt32 {
		return int32(allowed)
	}
	return 0
}
