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

// maxChanges is the number of changes above which waking every set is cheaper than asking each about each change.
const maxChanges = 512

// wakeEvent is a change that might help a waiting pod, with what it means for the nodes.
type wakeEvent struct {
	cluster.Change
	seq uint64

	forWakers        bool   // it is offered to the plugins that read the whole cluster
	freedNode        string // a node on which a pod may fit that did not before
	nodeEdited       bool   // the object of freedNode changed, and not only its pods
	nominationEnded  bool   // room that was kept for a nominated pod may be free again
	sparedVictimNode string // a node on which a victim will stay after all
	classChanged     bool   // a DeviceClass may now serve other extended resources
}

// affectsNode reports whether the change may matter to a pod that only local filters rejected.
func (e *wakeEvent) affectsNode() bool {
	return e.freedNode != "" || e.nominationEnded || e.sparedVictimNode != "" || e.classChanged
}

// record keeps a change for the next call of wake. Most changes are of no use to any pod, and end here.
func (p *pending) record(change *cluster.Change, seq uint64) {
	// Irrelevant compares two objects, which is worth its cost only if a pod waits or has a question out.
	if len(p.sets)+len(p.open)+len(p.askedFor) > 0 && change.Irrelevant() {
		return
	}
	e := wakeEvent{Change: *change, seq: seq, forWakers: true}
	switch change.Kind {
	case eventlog.KindPod:
		e.classifyPod()
	case eventlog.KindNode:
		if change.AffectsTopology() || filteredFieldsDiffer(projector.As[*corev1.Node](change.Old), projector.As[*corev1.Node](change.New)) {
			e.freedNode = change.Key.Name
			e.nodeEdited = true
		}
	case eventlog.KindDeviceClass:
		e.classChanged = p.core.behaviours.DRAExtendedResource
	default:
	}
	if !e.affectsNode() && !e.forWakers {
		return
	}
	p.lastChange = seq
	if e.affectsNode() || change.Kind != eventlog.KindPod {
		p.lastRelief = seq
	}
	mayWakeSomeSet := len(p.global) > 0 || len(p.sets) > 0 && e.affectsNode()
	if !mayWakeSomeSet {
		return
	}
	if len(p.changes) == maxChanges {
		p.overflowed = true
	} else {
		p.changes = append(p.changes, e)
	}
}

func (e *wakeEvent) classifyPod() {
	before, after := e.Before, e.After
	wasOnNode := before != nil && before.Node != nil
	e.forWakers = wasOnNode || after != nil && after.Node != nil
	if wasOnNode && !cluster.SameLoad(before, after) {
		e.freedNode = before.Node.Name
	}
	if wasOnNode && before.Preempted && after != nil && !after.Preempted {
		e.sparedVictimNode = before.Node.Name
	}
	// A nominee with other labels or another spec keeps other room than it did.
	if before != nil && before.Nominated != nil {
		e.nominationEnded = after == nil || after.Nominated != before.Nominated || after.Cohort != before.Cohort || after.Shape != before.Shape
	}
}

// filteredFieldsDiffer reports whether a node changed in a field that filters read, other than its labels and taints.
func filteredFieldsDiffer(old, now *corev1.Node) bool {
	sameCondition := func(a, b corev1.NodeCondition) bool { return a.Type == b.Type && a.Status == b.Status }
	return old.Spec.Unschedulable != now.Spec.Unschedulable ||
		!equality.Semantic.DeepEqual(old.Status.Allocatable, now.Status.Allocatable) ||
		!slices.Equal(old.Status.DeclaredFeatures, now.Status.DeclaredFeatures) ||
		!slices.EqualFunc(old.Status.Conditions, now.Status.Conditions, sameCondition)
}

// wake offers the recorded changes to the waiting pods. It may visit the
// sets in map order, because the queue orders the pods that they send.
func (p *pending) wake() {
	if len(p.changes) == 0 {
		return
	}
	many := p.manyWaiting()
	if p.overflowed || slices.ContainsFunc(p.changes, func(e wakeEvent) bool { return e.affectsNode() }) {
		for _, set := range p.sets {
			p.offerChanges(set, many)
		}
	} else {
		for set := range p.global {
			p.offerChanges(set, many)
		}
	}
	p.core.trying(nil)
	clear(p.changes) // so that the old objects can be collected
	p.changes = p.changes[:0]
	p.overflowed = false
}

// offerChanges wakes a set for the first change that may help it.
// If some changes were not kept, the last one that was stands in for them.
func (p *pending) offerChanges(set *waitSet, manyWaiting bool) {
	if set.gang != nil {
		p.offerToGang(set)
		return
	}
	if set.Awake() {
		return
	}
	p.core.trying(&set.pod.Ref)
	for i := range p.changes {
		e := &p.changes[i]
		helps := p.mayHelp(e, set, manyWaiting)
		if helps || p.overflowed && i == len(p.changes)-1 {
			p.queue.Wake(&set.WaitSet, queue.Wakeup{Cause: eventlog.CauseChange, By: e.seq})
			return
		}
	}
}

// mayHelp reports whether a change may give a set's pods another answer. While few pods wait, another count
// in the message is reason enough. While many do, a change to a node counts only if the pods may now fit there.
func (p *pending) mayHelp(e *wakeEvent, set *waitSet, manyWaiting bool) bool {
	in := framework.Input{Cluster: p.core.cluster, Pod: set.pod}
	if set.gated {
		return e.forWakers && set.gate != nil && set.gate.Wakes(in, &e.Change)
	}
	nominatedNodeFreed := set.nominated != "" && set.nominated == e.freedNode
	switch {
	case set.unknown, set.nominees && e.nominationEnded, set.unfiltered && e.nodeEdited, e.classChanged && e.ServesRequestOf(set.pod):
		return true
	case set.nominated != "" && set.nominated == e.sparedVictimNode: // the pod needs other victims
		return true
	case nominatedNodeFreed && (e.nodeEdited || !manyWaiting || !p.awaitsVictims(set)):
		return true
	case nominatedNodeFreed, e.nodeEdited, e.freedNode != "" && set.nodePods:
		if !manyWaiting {
			return true
		}
		mayFit := p.recheck(set, e.freedNode)
		if mayFit {
			return true
		}
	}
	return e.forWakers && slices.ContainsFunc(set.wakers, func(f *filterPlugin) bool { return f.waker.Wakes(in, &e.Change) })
}

// recheck reports whether the local filters admit a set's pods to a node, if need be by preemption. It
// takes the place of an attempt, so it also adds to the set's blockers what an attempt might have met.
func (p *pending) recheck(set *waitSet, nodeName string) bool {
	node := p.core.cluster.Node(nodeName)
	if node == nil {
		return false
	}
	set.nodePods = true
	// A nominated pod waits for its victims, and preempts nowhere else meanwhile.
	var lower []*cluster.Pod
	if set.spec.profile.preempts && set.nominated == "" {
		lower = node.Lower(set.pod.Priority)
	}
	if len(lower)+len(node.Nominees) > 0 {
		p.nodeCopy.Reset(node)
		for _, pod := range slices.Backward(lower) {
			p.nodeCopy.Remove(pod)
		}
		for _, nominee := range node.Nominees {
			if yieldsTo(set.pod, nominee) {
				p.nodeCopy.Add(nominee)
				set.nominees = true
			}
		}
		node = &p.nodeCopy.Node
	}
	if set.lastFilter != nil && set.lastFilter.Check(node) != framework.Pass {
		return false
	}
	set.lastFilter, _ = set.spec.checkLocal(node)
	return set.lastFilter == nil
}

// awaitsVictims reports whether a preempted pod is still on a set's nominated node. Until it is gone, the set's pod may not preempt again.
func (p *pending) awaitsVictims(set *waitSet) bool {
	node := p.core.cluster.Node(set.nominated)
	return node != nil && slices.ContainsFunc(node.Lower(set.pod.Priority), func(pod *cluster.Pod) bool { return pod.Preempted })
}
