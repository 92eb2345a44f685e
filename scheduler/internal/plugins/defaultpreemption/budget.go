package defaultpreemption

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

type budget struct {
	key    eventlog.Key
	status *policyv1.PodDisruptionBudgetStatus
}

// budgets finds the budgets that cover a pod.
type budgets struct {
	selectors labelindex.Selectors[*budget]
	entries   map[eventlog.Key]*labelindex.Entry[*budget]
}

func budgetsOf(c *cluster.Cluster) *budgets {
	return cluster.Follow(c, eventlog.KindPodDisruptionBudget, func() *budgets {
		return &budgets{entries: map[eventlog.Key]*labelindex.Entry[*budget]{}}
	})
}

func (b *budgets) Update(key eventlog.Key, object *projector.Object) {
	if old := b.entries[key]; old != nil {
		b.selectors.Remove(old)
		delete(b.entries, key)
	}
	pdb := projector.As[*policyv1.PodDisruptionBudget](object)
	if pdb == nil {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err == nil && !selector.Empty() {
		b.entries[key] = b.selectors.Add(&budget{key: key, status: &pdb.Status}, labelindex.NewSelector(selector), key.Namespace)
	}
}

// ledger tracks what the victims on one node would spend of each budget.
type ledger struct {
	all      *budgets
	covering map[*cluster.Cohort][]*budget // sorted by name
	spent    map[*budget]int32
}

func newLedger(c *cluster.Cluster) *ledger {
	return &ledger{all: budgetsOf(c), covering: map[*cluster.Cohort][]*budget{}, spent: map[*budget]int32{}}
}

func (l *ledger) refill() { clear(l.spent) }

// charge spends one disruption of each budget that covers the pod, and returns the first that is overdrawn.
func (l *ledger) charge(pod *cluster.Pod) (overdrawn *budget) {
	if len(l.all.entries) == 0 {
		return nil
	}
	for _, b := range l.cover(pod.Cohort) {
		if _, counted := b.status.DisruptedPods[pod.Name]; counted {
			continue
		}
		l.spent[b]++
		if l.spent[b] > b.status.DisruptionsAllowed && overdrawn == nil {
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
	list = slices.Collect(l.all.selectors.Matching(cohort.Namespace, cohort.Labels))
	slices.SortFunc(list, func(a, b *budget) int { return a.key.Compare(b.key) })
	l.covering[cohort] = list
	return list
}
