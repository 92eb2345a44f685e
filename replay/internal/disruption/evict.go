package disruption

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Exempt reports whether the Eviction API lets a pod go without a look at its budgets: it has not started, or is going already.
func Exempt(pod *projector.Pod) bool {
	return pod.Pending() || pod.Terminating() || !Healthy(pod.Value) && pod.Value.Status.Phase == corev1.PodPending
}

// Allows reports whether a pod's only budget lets it be evicted, after so many other evictions.
func Allows(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod, spent int32) bool {
	status := &budget.Status
	alwaysAllows := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
	isMet := status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0
	return status.DisruptionsAllowed > spent || !Healthy(pod) && (alwaysAllows || isMet)
}

// Blocker returns a budget for which the Eviction API would refuse to evict all these pods at once, or nil.
// It reads every budget, so it is for a few pods.
func Blocker(state *projector.State, pods ...*projector.Pod) *policyv1.PodDisruptionBudget {
	spent := map[eventlog.Key]int32{}
	for _, pod := range pods {
		budgets := covering(state, pod.Value)
		if len(budgets) == 0 || Exempt(pod) {
			continue
		}
		key := eventlog.KeyOf(budgets[0])
		// The API server evicts no pod that has several budgets.
		if len(budgets) > 1 || !Allows(budgets[0], pod.Value, spent[key]) {
			return budgets[0]
		}
		spent[key]++
	}
	return nil
}

func covering(state *projector.State, pod *corev1.Pod) (budgets []*policyv1.PodDisruptionBudget) {
	for object := range state.Objects(eventlog.KindPodDisruptionBudget) {
		if object.Namespace != pod.Namespace {
			continue
		}
		budget := projector.As[*policyv1.PodDisruptionBudget](object)
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(pod.Labels)) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}
