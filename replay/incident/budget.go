package incident

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// BudgetResult says what an eviction did about a disruption budget.
type BudgetResult string

// The results. A preemption that the log does not hold has none.
const (
	BudgetKept     BudgetResult = "kept"     // the Eviction API let the pod go, or the preemption stayed within the allowance
	BudgetBroken   BudgetResult = "broken"   // the preemption went beyond the allowance
	BudgetBypassed BudgetResult = "bypassed" // the cause does not look at budgets
)

// Budget is a PodDisruptionBudget that covered a victim.
type Budget struct {
	Name   string       `json:"name"` // namespace/name
	Result BudgetResult `json:"result,omitempty"`
}

type parsedBudget struct {
	selector labels.Selector
	allowed  int32
}

// budgets follows the disruption budgets of a walk.
type budgets struct {
	byNamespace map[string]map[string]parsedBudget
	// ofVictim is settled at the decision. By the time a victim is seen going, its budget may show the loss already.
	ofVictim map[types.UID][]Budget
}

func (b *budgets) begin(state *projector.State) {
	b.byNamespace = map[string]map[string]parsedBudget{}
	b.ofVictim = map[types.UID][]Budget{}
	for object := range state.Objects(eventlog.KindPodDisruptionBudget) {
		b.put(object)
	}
}

func (b *budgets) see(s *step) {
	if d, ok := s.Body.(*eventlog.Decision); ok && len(d.Victims) > 0 {
		b.spend(s.state, d)
	}
	if s.observed == nil || s.observed.Kind != eventlog.KindPodDisruptionBudget {
		return
	}
	delete(b.byNamespace[s.observed.Namespace], s.observed.Name)
	if s.object != nil {
		b.put(s.object)
	}
}

func (b *budgets) put(object *projector.Object) {
	budget := projector.As[*policyv1.PodDisruptionBudget](object)
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return // Kubernetes takes such a budget to cover no pod.
	}
	if b.byNamespace[object.Namespace] == nil {
		b.byNamespace[object.Namespace] = map[string]parsedBudget{}
	}
	b.byNamespace[object.Namespace][object.Name] = parsedBudget{selector: selector, allowed: budget.Status.DisruptionsAllowed}
}

// spend counts a preemption's victims against their budgets, the most important first, as the scheduler does.
func (b *budgets) spend(state *projector.State, d *eventlog.Decision) {
	spent := map[string]int32{}
	for _, ref := range d.Evicted() {
		victim := state.Pod(ref.Key)
		if victim == nil || ending(victim) {
			continue
		}
		b.ofVictim[ref.UID] = b.covering(victim.Value, func(name string, allowed int32) BudgetResult {
			spent[name]++
			if spent[name] > allowed {
				return BudgetBroken
			}
			return BudgetKept
		})
	}
}

// of returns the budgets of a pod that is seen going.
func (b *budgets) of(pod *corev1.Pod, cause Cause) []Budget {
	settled, decided := b.ofVictim[pod.UID]
	delete(b.ofVictim, pod.UID)
	if decided && cause == CausePreemption {
		return settled
	}
	return b.covering(pod, func(string, int32) BudgetResult {
		switch cause {
		case CauseEvictionAPI:
			return BudgetKept
		case CausePreemption, CauseOther:
			return ""
		default:
			return BudgetBypassed
		}
	})
}

func (b *budgets) covering(pod *corev1.Pod, judge func(name string, allowed int32) BudgetResult) []Budget {
	list := []Budget{}
	for name, budget := range b.byNamespace[pod.Namespace] {
		if budget.selector.Matches(labels.Set(pod.Labels)) {
			qualified := pod.Namespace + "/" + name
			list = append(list, Budget{Name: qualified, Result: judge(qualified, budget.allowed)})
		}
	}
	slices.SortFunc(list, func(x, y Budget) int { return strings.Compare(x.Name, y.Name) })
	return list
}
