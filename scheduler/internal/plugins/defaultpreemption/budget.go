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

// parseBudget leaves out a budget whose selector is empty or does not parse.
func parseBudget(object *projector.Object) (*budget, *labelindex.Selector) {
	pdb := projector.As[*policyv1.PodDisruptionBudget](object)
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err != nil || selector.Empty() {
		return nil, nil
	}
	return &budget{key: object.Key, status: &pdb.Status}, labelindex.NewSelector(selector)
}

// budgetUse tracks what the victims on one node would spend of each budget.
type budgetUse struct {
	all      *labelindex.Selectors[*budget]
	covering map[*cluster.Cohort][]*budget // sorted by name
	spent    map[*budget]int32
	earlier  map[*budget]int32 // what a gang's victims on other nodes have spent

	stopsAtViolation bool
}

func newBudgetUse(c *cluster.Cluster) *budgetUse {
	all := cluster.FollowSelectors(c, eventlog.KindPodDisruptionBudget, parseBudget)
	return &budgetUse{
		all: all, covering: map[*cluster.Cohort][]*budget{}, spent: map[*budget]int32{},
		stopsAtViolation: c.Behaviours.StopsAtFirstViolatedBudget,
	}
}

func (u *budgetUse) reset() { clear(u.spent) }

// keep makes what has been spent outlast a reset.
func (u *budgetUse) keep() {
	if u.earlier == nil {
		u.earlier = map[*budget]int32{}
	}
	for b, spent := range u.spent {
		u.earlier[b] += spent
	}
}

// charge spends one disruption of each budget that covers the pod, and returns the first that is violated.
func (u *budgetUse) charge(pod *cluster.Pod) (violated *budget) {
	if u.all.Empty() {
		return nil
	}
	for _, b := range u.budgetsFor(pod.Cohort) {
		// The budget's status already allows for the pods that it lists as disrupted.
		if _, counted := b.status.DisruptedPods[pod.Name]; counted {
			continue
		}
		u.spent[b]++
		if u.earlier[b]+u.spent[b] > b.status.DisruptionsAllowed && violated == nil {
			violated = b
			if u.stopsAtViolation {
				break
			}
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
	list = slices.Collect(u.all.Matching(cohort.Namespace, cohort.Labels))
	slices.SortFunc(list, func(a, b *budget) int { return a.key.Compare(b.key) })
	u.covering[cohort] = list
	return list
}
