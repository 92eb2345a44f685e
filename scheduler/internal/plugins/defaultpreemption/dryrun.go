package defaultpreemption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Ineligible says why a pod may not preempt, or "". hopeless tells whether
// its nominated node has been rejected for a reason that no eviction can cure.
func Ineligible(pod *cluster.Pod, hopeless bool) string {
	if policy := pod.Value.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return "not eligible due to preemptionPolicy=Never."
	}
	if node := pod.Nominated; node != nil && node.Object != nil && !hopeless &&
		slices.ContainsFunc(node.Lower(pod.Priority), func(p *cluster.Pod) bool { return p.Preempted }) {
		return "not eligible due to a terminating pod on the nominated node."
	}
	return ""
}

// DryRun tries nodes for one preemptor.
type DryRun struct {
	priority int32
	budgets  *ledger
	trial    cluster.NodeCopy
	victims  []*cluster.Pod
	spared   []*cluster.Pod
}

// NewDryRun returns a planner that is good until the cluster changes.
func NewDryRun(c *cluster.Cluster, preemptor *cluster.Pod) *DryRun {
	return &DryRun{priority: preemptor.Priority, budgets: newLedger(c)}
}

// RemoveLower starts on a node, and returns it with every lower pod taken off.
func (p *DryRun) RemoveLower(node *cluster.Node) *cluster.Node {
	p.trial.Reset(node)
	for _, pod := range slices.Backward(node.Lower(p.priority)) {
		p.trial.Remove(pod)
	}
	return &p.trial.Node
}

// Reprieve puts back, after RemoveLower, each pod that the preemptor can live with:
// first those that a budget protects, then the others, each from the most
// important. The candidate's victims are valid until the next call.
func (p *DryRun) Reprieve(node *cluster.Node, fits func(*cluster.Node) bool) Candidate {
	p.victims, p.spared = p.victims[:0], p.spared[:0]
	try := func(pod *cluster.Pod) {
		if p.trial.Add(pod); !fits(&p.trial.Node) {
			p.trial.Remove(pod)
			p.victims = append(p.victims, pod)
		}
	}
	candidate := Candidate{Node: node}
	p.budgets.refill()
	for _, pod := range node.Lower(p.priority) {
		budget := p.budgets.charge(pod)
		if budget == nil {
			p.spared = append(p.spared, pod)
			continue
		}
		if try(pod); len(p.victims) > candidate.Violations {
			candidate.Violations++
			if !slices.Contains(candidate.Budgets, budget.key) {
				candidate.Budgets = append(candidate.Budgets, budget.key)
			}
		}
	}
	for _, pod := range p.spared {
		try(pod)
	}
	if candidate.Violations > 0 {
		slices.SortFunc(p.victims, cluster.CompareImportance)
	}
	candidate.Victims = p.victims
	return candidate
}
