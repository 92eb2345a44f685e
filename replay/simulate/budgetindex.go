package simulate

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// budgetIndex matches disruption budgets with pods.
type budgetIndex struct {
	state   *projector.State
	byKey   map[eventlog.Key]*indexedBudget
	byLabel map[podLabel][]*indexedBudget
	// stale says that a budget came, went or changed its selector, so that all pods must be matched again.
	stale bool
	// healthChanges is the disruption controller's work queue: how many healthy pods each budget has gained since its status was written.
	healthChanges map[eventlog.Key]int32
}

type indexedBudget struct {
	key      eventlog.Key
	stated   *metav1.LabelSelector
	selector labels.Selector
	pods     sets.Set[eventlog.Key]
	healthy  int32 // of those pods
}

// podLabel is one label that a budget requires. Budgets that require none are filed under the namespace alone.
type podLabel struct{ namespace, key, value string }

func newBudgetIndex(state *projector.State) budgetIndex {
	x := budgetIndex{
		state:         state,
		byKey:         map[eventlog.Key]*indexedBudget{},
		byLabel:       map[podLabel][]*indexedBudget{},
		healthChanges: map[eventlog.Key]int32{},
	}
	for object := range state.Objects(eventlog.KindPodDisruptionBudget) {
		stated := projector.As[*policyv1.PodDisruptionBudget](object).Spec.Selector
		selector, err := metav1.LabelSelectorAsSelector(stated)
		if err != nil {
			selector = labels.Nothing()
		}
		budget := &indexedBudget{key: object.Key, stated: stated, selector: selector, pods: sets.New[eventlog.Key]()}
		x.byKey[object.Key] = budget
		filed := x.rarestLabel(object.Namespace, stated)
		x.byLabel[filed] = append(x.byLabel[filed], budget)
	}
	return x
}

// rarestLabel returns the required label under which the fewest budgets are filed so far.
func (x *budgetIndex) rarestLabel(namespace string, selector *metav1.LabelSelector) podLabel {
	rarest := podLabel{namespace: namespace}
	if selector == nil {
		return rarest
	}
	for i, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		label := podLabel{namespace: namespace, key: key, value: selector.MatchLabels[key]}
		if i == 0 || len(x.byLabel[label]) < len(x.byLabel[rarest]) {
			rarest = label
		}
	}
	return rarest
}

func (x *budgetIndex) follow(key eventlog.Key) {
	budget := projector.As[*policyv1.PodDisruptionBudget](x.state.Get(eventlog.KindPodDisruptionBudget, key))
	known := x.byKey[key]
	if budget == nil || known == nil || !equality.Semantic.DeepEqual(budget.Spec.Selector, known.stated) {
		x.stale = true
	}
}

// covering returns the budgets of a pod, by name.
func (x *budgetIndex) covering(namespace string, podLabels map[string]string) (budgets []*indexedBudget) {
	if len(x.byKey) == 0 {
		return nil
	}
	try := func(label podLabel) {
		for _, budget := range x.byLabel[label] {
			if budget.selector.Matches(labels.Set(podLabels)) {
				budgets = append(budgets, budget)
			}
		}
	}
	try(podLabel{namespace: namespace})
	for key, value := range podLabels {
		try(podLabel{namespace: namespace, key: key, value: value})
	}
	slices.SortFunc(budgets, func(a, b *indexedBudget) int { return a.key.Compare(b.key) })
	return budgets
}

func (x *budgetIndex) addPod(key eventlog.Key, p *indexedPod) {
	for _, budget := range p.budgets {
		budget.pods.Insert(key)
		if p.status == statusReady {
			budget.healthy++
			x.healthChanges[budget.key]++
		}
	}
}

func (x *budgetIndex) removePod(key eventlog.Key, p *indexedPod) {
	for _, budget := range p.budgets {
		budget.pods.Delete(key)
		if p.status == statusReady {
			budget.healthy--
			x.healthChanges[budget.key]--
		}
	}
}

// currentBudgets matches the pods again if it must. It waits to be asked, because budgets come many at a time.
func (x *index) currentBudgets() *budgetIndex {
	if !x.budgets.stale {
		return &x.budgets
	}
	changes := x.budgets.healthChanges
	x.budgets = newBudgetIndex(x.scratch.state)
	for key, p := range x.pods {
		p.budgets = x.budgets.covering(key.Namespace, p.labels)
		x.budgets.addPod(key, p)
	}
	x.budgets.healthChanges = changes
	return &x.budgets
}
