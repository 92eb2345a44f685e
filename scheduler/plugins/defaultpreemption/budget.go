package defaultpreemption

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

type budget struct {
	key      eventlog.Key
	selector labels.Selector
	status   *policyv1.PodDisruptionBudgetStatus
}

type budgets map[string][]*budget // by namespace, sorted by name

func parseBudgets(state *projector.State) budgets {
	all := budgets{}
	for object := range state.Objects(eventlog.KindPodDisruptionBudget) {
		pdb := projector.As[*policyv1.PodDisruptionBudget](object)
		if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil && !selector.Empty() {
			all[object.Namespace] = append(all[object.Namespace], &budget{object.Key, selector, &pdb.Status})
		}
	}
	return all
}

// ledger tracks what the victims on one node would spend of each budget.
type ledger struct {
	all      budgets
	covering map[*cluster.Cohort][]*budget
	spent    map[*budget]int32
}

func newLedger(c *cluster.Cluster) *ledger {
	all := cluster.Derive(c, "", func() budgets { return parseBudgets(c.State) }, eventlog.KindPodDisruptionBudget)
	return &ledger{all, map[*cluster.Cohort][]*budget{}, map[*budget]int32{}}
}

func (l *ledger) refill() { clear(l.spent) }

// charge spends one disruption of each budget that covers the pod, and returns the first that is overdrawn.
func (l *ledger) charge(pod *cluster.Pod) (overdrawn *budget) {
	if len(l.all) == 0 {
		return nil
	}
	for _, b := range l.cover(pod.Cohort) {
		if _, counted := b.status.DisruptedPods[pod.Name]; counted {
			continue
		}
		if l.spent[b]++; l.spent[b] > b.status.DisruptionsAllowed && overdrawn == nil {
			overdrawn = b
		}
	}
	return overdrawn
}

func (l *ledger) cover(cohort *cluster.Cohort) []*budget {
	list, known := l.covering[cohort]
	if known || len(cohort.Labels) == 0 {
		return list
	}
	for _, b := range l.all[cohort.Namespace] {
		if b.selector.Matches(cohort.Labels) {
			list = append(list, b)
		}
	}
	l.covering[cohort] = list
	return list
}
