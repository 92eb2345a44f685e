package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// maxChanges is where trying every waiting group becomes cheaper than asking each about each change.
const maxChanges = 512

// numbered is a change that might help a waiting pod.
type numbered struct {
	cluster.Change
	seq uint64

	shown    bool   // it is offered to the plugins that read the whole cluster
	relieved string // a node on which a pod may fit that did not before
	edited   bool   // that node's object changed, not only its pods
	unkept   bool   // a nomination ended or moved
	spared   string // a node on which a victim will stay after all
}

// record notes a change for the next wake. Most are of no use to any pod, and end here.
func (p *pending) record(change *cluster.Change, seq uint64) {
	// Only a waiting pod, or one whose question is out, could be stirred. Otherwise the comparison is saved.
	if len(p.groups)+len(p.asking) > 0 && change.Irrelevant() {
		return
	}
	n := numbered{Change: *change, seq: seq, shown: true}
	switch change.Kind {
	case eventlog.KindPod:
		n.classifyPod()
	case eventlog.KindNode:
		if old, now := projector.As[*corev1.Node](change.Old), projector.As[*corev1.Node](change.New); change.AffectsTopology() || roomier(old, now) {
			n.relieved, n.edited = change.Key.Name, true
		}
	default:
	}
	local := n.relieved != "" || n.unkept || n.spared != ""
	if !local && !n.shown {
		return
	}
	p.changed = seq
	switch {
	case len(p.groups) == 0 || !local && len(p.watching) == 0:
	case len(p.changes) == maxChanges:
		p.flooded = true
	default:
		p.changes = append(p.changes, n)
	}
}

func (n *numbered) classifyPod() {
	before, after := n.Before, n.After
	n.shown = before != nil && before.Node != nil || after != nil && after.Node != nil
	if before == nil {
		return
	}
	if before.Node != nil && !cluster.SameLoad(before, after) {
		n.relieved = before.Node.Name
	}
	if before.Node != nil && before.Preempted && after != nil && !after.Preempted {
		n.spared = before.Node.Name
	}
	n.unkept = before.Nominated != nil &&
		(after == nil || after.Nominated != before.Nominated || after.Cohort != before.Cohort || after.Shape != before.Shape)
}

// roomier reports whether what a filter reads of a node changed, other than its labels and taints.
func roomier(old, now *corev1.Node) bool {
	return old.Spec.Unschedulable != now.Spec.Unschedulable || !equality.Semantic.DeepEqual(old.Status.Allocatable, now.Status.Allocatable) ||
		!slices.EqualFunc(old.Status.Conditions, now.Status.Conditions, func(a, b corev1.NodeCondition) bool { return a.Type == b.Type && a.Status == b.Status })
}

// wake offers the changes since the last attempt to the waiting pods. The order of
// the groups does not matter: the queue orders the pods that they send.
func (p *pending) wake() {
	if len(p.changes) == 0 {
		return
	}
	local := p.flooded || slices.ContainsFunc(p.changes, func(n numbered) bool { return n.relieved != "" || n.unkept || n.spared != "" })
	crowded := p.crowded()
	offer := func(g *group) {
		p.core.trying(&g.pod.Ref)
		for i := 0; i < len(p.changes) && !g.Awake(); i++ {
			if change := &p.changes[i]; p.helps(change, g, crowded) || p.flooded && i == len(p.changes)-1 {
				p.queue.Wake(&g.Group, queue.Wakeup{Cause: eventlog.CauseChange, By: change.seq})
				return
			}
		}
	}
	if local {
		for _, g := range p.groups {
			offer(g)
		}
	} else {
		for g := range p.watching {
			offer(g)
		}
	}
	p.core.trying(nil)
	clear(p.changes)
	p.changes, p.flooded = p.changes[:0], false
}

func (p *pending) helps(n *numbered, g *group, crowded bool) bool {
	in := framework.Input{Cluster: p.core.cluster, Pod: g.pod}
	switch {
	case g.gated:
		return n.shown && g.gate != nil && g.gate.Wakes(in, &n.Change)
	case g.anything, g.nominees && n.unkept, g.anyNode && n.edited:
		return true
	case g.nominated != "" && g.nominated == n.spared:
		return true
	case g.nominated != "" && g.nominated == n.relieved && (n.edited || !crowded || !p.awaitsVictims(g)):
		return true
	case n.relieved != "" && (n.edited || g.room || g.nominated == n.relieved) && (!crowded || p.mayFit(g, n.relieved)):
		return true
	}
	return n.shown && slices.ContainsFunc(g.wakers, func(c *check) bool { return c.waker.Wakes(in, &n.Change) })
}

// mayFit reports whether the local filters admit a group's pods to a node, if need be by preemption.
func (p *pending) mayFit(g *group, name string) bool {
	node := p.core.cluster.Node(name)
	if node == nil {
		return false
	}
	// A nominated pod waits for its victims, and preempts nowhere else meanwhile.
	var lower []*cluster.Pod
	if g.plan.profile.preempts && g.nominated == "" {
		lower = node.Lower(g.pod.Priority)
	}
	if len(lower)+len(node.Nominees) > 0 {
		p.trial.Reset(node)
		for _, pod := range slices.Backward(lower) {
			p.trial.Remove(pod)
		}
		for _, nominee := range node.Nominees {
			if yieldsTo(g.pod, nominee) {
				p.trial.Add(nominee)
				g.nominees = true
			}
		}
		node = &p.trial.Node
	}
	// The pods are not tried, so their blockers must learn here that room is now among them.
	g.room = true
	if g.refuser != nil && g.refuser.Check(node) != framework.Pass {
		return false
	}
	g.refuser, _ = g.plan.checkLocally(node)
	return g.refuser == nil
}

// awaitsVictims reports whether a preempted pod is still on a group's nominated node, so that it may not preempt again.
func (p *pending) awaitsVictims(g *group) bool {
	node := p.core.cluster.Node(g.nominated)
	return node != nil && slices.ContainsFunc(node.Lower(g.pod.Priority), func(pod *cluster.Pod) bool { return pod.Preempted })
}
