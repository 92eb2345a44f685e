package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// Small pods take each bit of room as it is freed, so a large gang of their priority might never find enough at once. Room
// is therefore held for the gang that is next in line. A hold that runs out may have been shorter than the pods' lives, so
// each is twice as long as the one before, and is followed by a wait of half its length. These belong to the rules revision.
const (
	firstWait        = 30 * time.Second
	firstHold        = time.Minute
	maxHoldDoublings = 5
)

const holdingSentence = " Room is held for it as pods leave."

// nextInLine returns the gang that holds room with the end of its hold, or else the one
// that is next with the time from which it may. It returns nil if there is neither.
func (c *Core) nextInLine() (next *projector.Group, due time.Time) {
	for g := range c.state.WaitingGroups() {
		if (next == nil || compareInLine(g, next) < 0) && c.isInLine(g) {
			next = g
		}
	}
	switch {
	case next == nil:
		return nil, time.Time{}
	case next.Holding():
		return next, next.HoldUntil
	default:
		return next, next.WaitingSince.Add(firstWait << min(max(next.Holds-1, 0), maxHoldDoublings))
	}
}

// compareInLine puts the holder first, so that one gang holds at a time and two cannot deadlock.
func compareInLine(a, b *projector.Group) int {
	if a.Holding() != b.Holding() {
		if a.Holding() {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Last.Priority, a.Last.Priority), a.WaitingSince.Compare(b.WaitingSince), a.Key.Compare(b.Key))
}

func (c *Core) isInLine(g *projector.Group) bool {
	noHoldHelps := g.Last.NoHoldAt != 0 && g.Last.NoHoldAt == c.state.Highest(eventlog.KindNode)
	if g.Last.Reason != eventlog.GroupNoRoom || noHoldHelps {
		return false
	}
	for member := range g.Members() {
		if member.Pending() && !member.Terminating() && c.serves(c.cluster.Pod(member.Key)) {
			return true
		}
	}
	return false
}

// considerHold turns a rejection into a hold, if the gang may have one. It returns the node that is held for each member.
func (a *groupAttempt) considerHold(header *eventlog.GroupDecision) map[eventlog.Key]string {
	if a.Last != nil {
		header.NoHoldAt = a.Last.NoHoldAt
	}
	if !a.input.MayHold || a.Holding() {
		return nil
	}
	now := a.core.state.Time()
	next, due := a.core.nextInLine()
	if next != a.Group || now.Before(due) {
		return nil
	}
	plan := a.planClearing(func() *defaultpreemption.DryRun {
		dryRun := defaultpreemption.NewDryRun(a.cluster, math.MaxInt32, nil)
		dryRun.Removable = a.everyMovablePod
		dryRun.OnlyWaits = true
		return dryRun
	})
	if plan == nil {
		header.NoHoldAt = a.core.state.Highest(eventlog.KindNode)
		return nil
	}
	header.Action = eventlog.GroupHold
	header.HoldUntil = now.Add(firstHold << min(a.Holds, maxHoldDoublings))
	header.NoHoldAt = 0
	header.Message += holdingSentence
	held := map[eventlog.Key]string{}
	for _, p := range plan.placements {
		held[p.member.Key] = p.decision.Node
	}
	return held
}

func (a *groupAttempt) keepHolding() {
	header := a.keepWaiting(eventlog.GroupHold, eventlog.GroupNoRoom, a.Last.Message)
	header.HoldUntil = a.HoldUntil
}

// everyMovablePod is the removal that empties a node. A DaemonSet's pods and static pods never leave it.
func (a *groupAttempt) everyMovablePod(node *cluster.Node) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod.Value)
		_, static := pod.Value.Annotations[corev1.MirrorPodAnnotationKey]
		return pod.Group == a.Group || static || owner != nil && owner.Kind == "DaemonSet"
	})
}

// holdTimer is when the queue must next see to a hold.
type holdTimer struct {
	current bool // the fields below reflect the state
	gang    eventlog.GroupKey
	due     time.Time // zero if there is nothing to do

	nextTick time.Time // a caller whose events lag behind the queue's time is not asked for a Tick before then
}

// holdDue returns when checkHolds next has something to do, or the zero time.
func (p *pending) holdDue() time.Time {
	timer := &p.holds
	if !timer.current {
		timer.current = true
		timer.due = time.Time{}
		c := p.core
		next, due := c.nextInLine()
		// In a simulation no pod leaves by itself, so a hold would only keep other pods out.
		if next != nil && (next.Holding() || c.state.Mode() == eventlog.ModeLive || c.options.HoldsInSimulation) {
			timer.gang = next.Key
			timer.due = due
		}
	}
	if !timer.due.IsZero() && timer.due.Before(timer.nextTick) && p.core.state.Time().Before(timer.due) {
		return timer.nextTick
	}
	return timer.due
}

// checkHolds activates the gang whose wait or whose hold is over. An attempt takes
// its time from the last event, so checkHolds may first need a Tick, and then returns true.
func (p *pending) checkHolds() (needsTick bool) {
	due := p.holdDue()
	now := p.queue.Now()
	if due.IsZero() || now.Before(due) {
		return false
	}
	if p.core.state.Time().Before(p.holds.due) {
		p.holds.nextTick = now.Add(time.Second)
		return true
	}
	p.holds.due = time.Time{}
	if g := p.gangs[p.holds.gang]; g != nil {
		g.mayHold = true
		p.activateGang(g, eventlog.CauseBackoff, 0)
	}
	return false
}
