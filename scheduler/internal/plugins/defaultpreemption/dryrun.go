package defaultpreemption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Ineligible says why a pod may not preempt, or "". unresolvable tells whether
// its nominated node has been rejected for a reason that no eviction can cure.
func Ineligible(pod *cluster.Pod, unresolvable bool) string {
	if policy := pod.Value.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return "not eligible due to preemptionPolicy=Never."
	}
	node := pod.Nominated
	if node == nil || node.Object == nil || unresolvable {
		return ""
	}
	// The pod's earlier victims are still leaving, so it waits for them and takes no more.
	if slices.ContainsFunc(node.Lower(pod.Priority), func(lower *cluster.Pod) bool { return lower.Preempted }) {
		return "not eligible due to a terminating pod on the nominated node."
	}
	return ""
}

// DryRun tries nodes for one preemptor.
type DryRun struct {
	priority    int32
	refusals    Refusals
	budgets     *budgetUse
	copy        cluster.NodeCopy
	victims     []*cluster.Pod
	unprotected []*cluster.Pod
}

// NewDryRun returns a dry run that is good until the cluster changes.
func NewDryRun(c *cluster.Cluster, preemptor *cluster.Pod, refusals Refusals) *DryRun {
	return &DryRun{priority: preemptor.Priority, refusals: refusals, budgets: newBudgetUse(c)}
}

// RemoveLower starts on a node, and returns it with every lower pod taken off.
func (d *DryRun) RemoveLower(node *cluster.Node) *cluster.Node {
	d.copy.Reset(node)
	for _, pod := range slices.Backward(node.Lower(d.priority)) {
		d.copy.Remove(pod)
	}
	return &d.copy.Node
}

// Reprieve puts back, after RemoveLower, each pod that the preemptor can live with:
// first those that a budget protects or whose deletion may be refused, then the others, each from the riskiest and
// then from the most important. The candidate's victims are valid until the next call.
func (d *DryRun) Reprieve(node *cluster.Node, fits func(*cluster.Node) bool) Candidate {
	d.victims = d.victims[:0]
	d.unprotected = d.unprotected[:0]
	reprieve := func(pod *cluster.Pod) bool {
		d.copy.Add(pod)
		if fits(&d.copy.Node) {
			return true
		}
		d.copy.Remove(pod)
		d.victims = append(d.victims, pod)
		return false
	}
	candidate := Candidate{Node: node}
	d.budgets.reset()
	for _, pod := range d.refusals.RiskiestFirst(node.Lower(d.priority)) {
		budget := d.budgets.charge(pod)
		risk := d.refusals.risk(pod)
		if budget == nil && risk == 0 {
			d.unprotected = append(d.unprotected, pod)
			continue
		}
		reprieved := reprieve(pod)
		if reprieved {
			continue
		}
		candidate.risk = max(candidate.risk, risk)
		if budget != nil {
			candidate.Violations++
			if !slices.Contains(candidate.Budgets, budget.key) {
				candidate.Budgets = append(candidate.Budgets, budget.key)
			}
		}
	}
	for _, pod := range d.unprotected {
		reprieve(pod)
	}
	if candidate.Violations > 0 || candidate.risk > 0 {
		slices.SortFunc(d.victims, cluster.CompareImportance)
	}
	candidate.Victims = d.victims
	return candidate
}
