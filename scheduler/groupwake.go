package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

const (
	// costlyTries is the number of attempts for members above which a gang's attempt is too costly to repeat at each change.
	costlyTries = 256
	// renewCostlyAfter is how long the counts in such a gang's message may be out of date while it surely does not fit.
	renewCostlyAfter = 10 * time.Second
)

// gangRoom is the most members that any domain might hold.
type gangRoom struct{ free, afterPreemption int }

func (a *groupAttempt) room() gangRoom {
	return gangRoom{free: a.mostCapacity(noPod), afterPreemption: a.mostCapacity(a.preemptible())}
}

// isStillHopeless reports whether a gang that only freed room has woken needs no attempt: the capacity rules it out,
// and its message is still right, or right enough for now. So a hopeless gang costs no trial.
func (p *pending) isStillHopeless(g *gang, a *groupAttempt) bool {
	if g.changed || g.last == nil || g.last.members == nil || g.item.Wakeup.Cause == eventlog.CausePeriodic {
		return false
	}
	if a.Last == nil || a.Last.Reason == eventlog.GroupAwaitsVictims || len(a.ready) != len(g.last.ready) {
		return false
	}
	a.setUp()
	room := a.room()
	if room.afterPreemption >= a.needed() {
		return false
	}
	costly := g.last.tries > costlyTries || p.manyWaiting()
	return room == g.room || costly && p.queue.Now().Sub(g.item.Reported) < renewCostlyAfter
}

// waitGang makes a gang wait, in a set of its own, for a change that may help the attempt.
func (p *pending) waitGang(g *gang, a *groupAttempt) {
	g.last = a
	set := p.setFor(waitKey{uid: types.UID(g.item.Key.String())}, nil)
	set.gang = g
	set.gated = a.members == nil && !a.admissible
	set.FullBackoff = a.unknown
	hasGateWaker := slices.ContainsFunc(a.gated, func(m gatedMember) bool { return m.gate != nil })
	// A claim that a refusal names may be allocated later.
	p.markGlobal(set, len(a.wakers) > 0 || a.unknown || hasGateWaker || a.isUnsupported())
	if set.gated {
		p.queue.Gate(g.item, &set.WaitSet)
	} else {
		p.queue.Wait(g.item, &set.WaitSet, false)
	}
}

func (a *groupAttempt) isUnsupported() bool {
	return a.run != nil && a.run.Header.Reason == eventlog.GroupUnsupported
}

// offerToGang wakes a gang if one of the changes may help it.
//
// Freed room must go to the gang before a less important pod takes it, so the gang waits for no backoff. The exception is
// one whose costly attempts keep failing although the capacity allows for it, or one that has to ask an extender.
func (p *pending) offerToGang(set *waitSet) {
	g := set.gang
	var by uint64
	for i := range p.changes {
		e := &p.changes[i]
		inFull := p.overflowed || p.changesGang(e, g.last)
		g.changed = g.changed || inFull
		if by == 0 && (inFull || p.mayHelpGang(e, g.last)) {
			by = e.seq
		}
	}
	if by == 0 {
		return
	}
	why := queue.Wakeup{Cause: eventlog.CauseChange, By: by}
	lookedFeasible := g.last.members != nil && g.room.free >= g.last.needed()
	if g.last.unknown || lookedFeasible && g.last.tries > costlyTries {
		p.queue.Wake(&set.WaitSet, why)
	} else {
		p.queue.Activate(g.item, why)
	}
}

// changesGang reports whether a change may alter a gang's answer in a way that its capacity does not show.
func (p *pending) changesGang(e *wakeEvent, a *groupAttempt) bool {
	if e.nodeEdited || e.classChanged || a.isUnsupported() && e.Kind == eventlog.KindResourceClaim {
		return true
	}
	return e.forWakers && slices.ContainsFunc(a.gated, func(m gatedMember) bool {
		return m.gate != nil && m.gate.Wakes(framework.Input{Cluster: a.cluster, Pod: m.pod}, &e.Change)
	})
}

// mayHelpGang reports whether a change might admit one of a gang's shapes somewhere.
func (p *pending) mayHelpGang(e *wakeEvent, a *groupAttempt) bool {
	if a.members == nil {
		return a.admissible && e.freedNode != ""
	}
	ownNomination := e.Before != nil && e.Before.Group == a.Group
	if a.unknown || e.sparedVictimNode != "" || e.nominationEnded && !ownNomination {
		return true
	}
	if e.freedNode != "" && p.mayUse(a, e.freedNode) {
		return true
	}
	return e.forWakers && slices.ContainsFunc(a.wakers, func(w memberWaker) bool {
		p.core.trying(&w.pod.Ref)
		return w.waker.Wakes(framework.Input{Cluster: a.cluster, Pod: w.pod}, &e.Change)
	})
}

// mayUse reports whether the room that was freed on a node may matter to a gang.
func (p *pending) mayUse(a *groupAttempt, nodeName string) bool {
	node := a.cluster.Node(nodeName)
	awaitsVictims := a.run != nil && a.run.Header.Reason == eventlog.GroupAwaitsVictims
	if node == nil || awaitsVictims || a.Model == nil || len(a.Model.MinResources) > 0 {
		return true
	}
	cleared := a.without(node, a.preemptible())
	return slices.ContainsFunc(a.shapes, func(s *memberShape) bool { return s.copies(cleared) > 0 })
}
