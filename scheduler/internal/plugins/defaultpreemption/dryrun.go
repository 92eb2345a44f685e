package defaultpreemption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/projector"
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
	// Removable returns the pods of a node that may be victims, most important first. It is those of lower priority, unless replaced.
	Removable func(*cluster.Node) []*cluster.Pod
	// OnlyWaits says that the victims are not evicted but waited for, so that none takes its group with it.
	OnlyWaits bool

	cluster     *cluster.Cluster
	groups      map[*projector.Group][]*cluster.Pod // see wholeGroup
	reprieved   map[*projector.Group]bool           // on the node that is being tried
	priority    int32
	refusals    Refusals
	budgets     *budgetUse
	copy        cluster.NodeCopy
	victims     []*cluster.Pod
	unprotected []*cluster.Pod
}

// NewDryRun returns a dry run that is good until the cluster changes.
func NewDryRun(c *cluster.Cluster, priority int32, refusals Refusals) *DryRun {
	return &DryRun{
		Removable: func(node *cluster.Node) []*cluster.Pod { return node.Lower(priority) },
		cluster:   c, priority: priority, refusals: refusals, budgets: newBudgetUse(c),
	}
}

// Spend counts victims against their budgets on every node that is tried later. It is for a gang, whose victims are on many nodes.
func (d *DryRun) Spend(victims []*cluster.Pod) {
	d.budgets.reset()
	for _, pod := range victims {
		d.budgets.charge(pod)
	}
	d.budgets.keep()
}

// RemoveLower starts on a node, and returns it with every lower pod taken off.
func (d *DryRun) RemoveLower(node *cluster.Node) *cluster.Node {
	d.copy.Reset(node)
	for _, pod := range slices.Backward(d.Removable(node)) {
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
	clear(d.reprieved)
	removable := d.Removable(node)
	reprieve := func(pod *cluster.Pod) bool {
		if d.wholeGroup(pod) != nil {
			return d.reprieveGroup(pod.Group, removable, fits)
		}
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
	for _, pod := range d.refusals.RiskiestFirst(d.membersFirst(removable)) {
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
		candidate.breaks(budget)
	}
	for _, pod := range d.unprotected {
		reprieve(pod)
	}
	candidate.Victims = d.victims
	d.AddWholeGroups(&candidate)
	return candidate
}
