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

// budgetUse tracks what the victims on one node would spend of each budget.
type budgetUse struct {
	all      *budgets
	covering map[*cluster.Cohort][]*budget // sorted by name
	spent    map[*budget]int32
}

func newBudgetUse(c *cluster.Cluster) *budgetUse {
	return &budgetUse{all: budgetsOf(c), covering: map[*cluster.Cohort][]*budget{}, spent: map[*budget]int32{}}
}

func (u *budgetUse) reset() { clear(u.spent) }

// charge spends one disruption of each budget that covers the pod, and returns the first that is violated.
func (u *budgetUse) charge(pod *cluster.Pod) (violated *budget) {
	if len(u.all.entries) == 0 {
		return nil
	}
	for _, b := range u.budgetsFor(pod.Cohort) {
		// The budget's status already allows for the pods that it lists as disrupted.
		if _, counted := b.status.DisruptedPods[pod.Name]; counted {
			continue
		}
		u.spent[b]++
		if u.spent[b] > b.status.DisruptionsAllowed && violated == nil {
			violated = b
		}
	}
	return violated
}

// budgetsFor returns the budgets that cover a cohort. As in kube-scheduler, none covers a pod without labels.
func (u *budgetUse) budgetsFor(cohort *cluster.Cohort) []*budget {
	list, known := u.covering[cohort]
	if known || len(cohort.Labels) == 0 {
		return list
	}
	list = slices.Collect(u.all.selectors.Matching(cohort.Namespace, cohort.Labels))
	slices.SortFunc(list, func(a, b *budget) int { return a.key.Compare(b.key) })
	u.covering[cohort] = list
	return list
}
