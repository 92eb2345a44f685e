package manifest

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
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

// statesStatus reports whether a budget's JSON says how many disruptions are allowed.
// The four zeros that `kubectl create --dry-run` prints say nothing.
func statesStatus(data []byte, fromServer bool) bool {
	var budget struct {
		Status struct{ CurrentHealthy, DesiredHealthy, DisruptionsAllowed, ExpectedPods *int32 }
	}
	if err := json.Unmarshal(data, &budget); err != nil {
		return false
	}
	status := budget.Status
	counts := []*int32{status.CurrentHealthy, status.DesiredHealthy, status.DisruptionsAllowed, status.ExpectedPods}
	isBlank := !slices.ContainsFunc(counts, func(count *int32) bool { return count == nil || *count != 0 })
	return status.DisruptionsAllowed != nil && (fromServer || !isBlank)
}

// computeBudgetStatuses plays the disruption controller for the budgets that came without a status.
func (a *admission) computeBudgetStatuses() {
	var budgets []*policyv1.PodDisruptionBudget
	for _, e := range a.admitted {
		if budget, ok := e.object.(*policyv1.PodDisruptionBudget); ok && !e.hasStatus {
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
	counts := map[[2]string]disruption.Count{}
	for _, budget := range budgets {
		key := [2]string{budget.Namespace, budget.Spec.Selector.String()}
		count, known := counts[key]
		if !known {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err != nil { // checkBudget does not see what came from a server.
				continue
			}
			var covered []*corev1.Pod
			for _, position := range index.matching(budget.Namespace, selector) {
				covered = append(covered, pods[position])
			}
			count = disruption.CountPods(covered, a.findKind)
			counts[key] = count
		}
		budget.Status = disruption.Status(budget, count)
	}
}

// findKind is find for a kind that is known only at run time.
func (a *admission) findKind(kind eventlog.Kind, key eventlog.Key) eventlog.Object {
	id := identity{kind: kind.String(), key: key}
	if e, ok := a.inSet[id]; ok {
		return e.object
	}
	return a.cluster[id]
}
