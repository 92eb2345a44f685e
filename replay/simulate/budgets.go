package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
)

func (m *Model) budget(key eventlog.Key) *policyv1.PodDisruptionBudget {
	return projector.As[*policyv1.PodDisruptionBudget](m.state.Get(eventlog.KindPodDisruptionBudget, key))
}

// updateBudgets plays the disruption controller for the budgets whose pods have changed.
func (m *Model) updateBudgets() {
	if m.index == nil || len(m.index.budgets.healthChanges) == 0 {
		return
	}
	changes := m.index.budgets.healthChanges
	maps.DeleteFunc(changes, func(_ eventlog.Key, change int32) bool { return change == 0 })
	for _, key := range slices.SortedFunc(maps.Keys(changes), eventlog.Key.Compare) {
		m.updateBudget(key)
	}
}

// updateBudget moves a status by the healthy pods that were gained or lost. It does not count afresh if it can help it:
// the real controller knew things that are not recorded, such as the scale of a custom resource.
func (m *Model) updateBudget(key eventlog.Key) {
	change := m.index.budgets.healthChanges[key]
	delete(m.index.budgets.healthChanges, key)
	budget := m.budget(key)
	if budget == nil {
		return
	}
	status := budget.Status
	switch {
	case status.ObservedGeneration != budget.Generation:
		status = m.countBudget(budget)
	case status.ExpectedPods > 0:
		status = disruption.WithHealthy(status, status.CurrentHealthy+change)
	default:
		status = withAllowance(m.countBudget(budget), status.DisruptionsAllowed, change)
	}
	m.putBudget(budget, status)
}

// withAllowance is for a status that gave only its allowance, as in an older log. It makes the counts agree with that.
func withAllowance(counted policyv1.PodDisruptionBudgetStatus, allowed, change int32) policyv1.PodDisruptionBudgetStatus {
	healthyBefore := counted.CurrentHealthy - change
	if allowed > 0 {
		counted.DesiredHealthy = healthyBefore - allowed
		counted.ExpectedPods = max(counted.ExpectedPods, 1)
	} else {
		counted.DesiredHealthy = max(counted.DesiredHealthy, healthyBefore)
	}
	return disruption.WithHealthy(counted, counted.CurrentHealthy)
}

func (m *Model) countBudget(budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	var pods []*corev1.Pod
	for key := range m.index.currentBudgets().byKey[eventlog.KeyOf(budget)].pods {
		pods = append(pods, m.state.Pod(key).Value)
	}
	return disruption.Status(budget, disruption.CountPods(pods, m.find))
}

func (m *Model) find(kind eventlog.Kind, key eventlog.Key) eventlog.Object {
	object := m.state.Get(kind, key)
	if object != nil {
		return object.Value()
	}
	return nil
}

func (m *Model) putBudget(budget *policyv1.PodDisruptionBudget, status policyv1.PodDisruptionBudgetStatus) {
	old := &budget.Status
	sameCounts := old.CurrentHealthy == status.CurrentHealthy && old.DesiredHealthy == status.DesiredHealthy && old.ExpectedPods == status.ExpectedPods
	if sameCounts && old.DisruptionsAllowed == status.DisruptionsAllowed && old.ObservedGeneration == status.ObservedGeneration {
		return
	}
	changed := *budget
	changed.Status = status
	m.putTrimmed(eventlog.KindPodDisruptionBudget, &changed)
}

// recountBudgets counts afresh the budgets that were applied, and those of workloads whose replicas may have changed.
func (m *Model) recountBudgets(applied []eventlog.Key, workloads []Workload) {
	budgets := m.indexed().currentBudgets()
	if len(budgets.byKey) == 0 {
		return
	}
	affected := sets.New(applied...)
	for _, w := range workloads {
		for key := range m.index.family(w).pods {
			for _, budget := range m.index.pods[key].budgets {
				affected.Insert(budget.key)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(affected), eventlog.Key.Compare) {
		delete(budgets.healthChanges, key)
		budget := m.budget(key)
		m.putBudget(budget, m.countBudget(budget))
	}
}

// ObserveBudget takes a recorded version of a budget, but keeps the model's own count of healthy pods.
// The recorded count follows from the recorded decisions.
func (m *Model) ObserveBudget(recorded *policyv1.PodDisruptionBudget) {
	key := eventlog.KeyOf(recorded)
	m.indexed()
	m.updateBudget(key)
	known := m.budget(key)
	isCounted := known != nil && known.Status.ExpectedPods > 0 && recorded.Status.ExpectedPods > 0
	if isCounted && known.Generation == recorded.Generation {
		m.putBudget(known, disruption.WithHealthy(recorded.Status, known.Status.CurrentHealthy))
		return
	}
	m.putTrimmed(eventlog.KindPodDisruptionBudget, recorded)
	if m.err == nil && recorded.Status.ExpectedPods > 0 {
		m.putBudget(recorded, m.countBudget(recorded))
	}
}

// awaitsKubelet reports whether no kubelet has reported on a bound pod, and its budget's status leaves it out.
// Its own fields cannot tell, since a pod that a simulation has bound looks the same, and counts as ready.
func (m *Model) awaitsKubelet(pod *projector.Pod) bool {
	if pod.Value.Status.Phase != corev1.PodPending || !disruption.Healthy(pod.Value) {
		return false
	}
	budgets := m.indexed().currentBudgets()
	return slices.ContainsFunc(m.index.pods[pod.Key].budgets, func(budget *indexedBudget) bool {
		status := &m.budget(budget.key).Status
		return status.ExpectedPods > 0 && status.CurrentHealthy+budgets.healthChanges[budget.key] < budget.healthy
	})
}

// spareBudgets keeps the eviction of a pod that awaits its kubelet from spending budgets that never counted it.
func (m *Model) spareBudgets(pod *projector.Pod) {
	if !m.awaitsKubelet(pod) {
		return
	}
	for _, budget := range m.index.pods[pod.Key].budgets {
		m.index.budgets.healthChanges[budget.key]++
	}
}

// BudgetBlocker applies the rules of the Eviction API, in their order. It returns nil if the pod may go.
func (m *Model) BudgetBlocker(pod *projector.Pod) *Blocker {
	m.indexed().currentBudgets()
	covering := m.index.pods[pod.Key].budgets
	if disruption.Exempt(pod) || m.awaitsKubelet(pod) || len(covering) == 0 {
		return nil
	}
	var names []string
	for _, budget := range covering {
		names = append(names, budget.key.String())
	}
	if len(covering) > 1 {
		message := "the API server evicts no pod that has several disruption budgets: " + strings.Join(names, ", ")
		return &Blocker{Pod: pod.Key, Cause: BlockedBySeveralBudgets, Budgets: names, Message: message}
	}
	m.updateBudget(covering[0].key)
	budget := m.budget(covering[0].key)
	if disruption.Allows(budget, pod.Value, 0) {
		return nil
	}
	status := &budget.Status
	message := fmt.Sprintf("disruption budget %s allows no eviction: it needs %d healthy, and has %d", names[0], status.DesiredHealthy, status.CurrentHealthy)
	if status.ExpectedPods == 0 {
		message = fmt.Sprintf("disruption budget %s allows no eviction: it needs a number of replicas, which its pods' controllers do not give", names[0])
	}
	return &Blocker{Pod: pod.Key, Cause: BlockedByBudget, Budgets: names, Message: message}
}
