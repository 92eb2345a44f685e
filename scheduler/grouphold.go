package scheduler

import (
	"cmp"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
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
	if c.admitter(g) != nil {
		return true
	}
	for member := range g.Members() {
		if member.Pending() && !member.Terminating() && c.serves(c.cluster.Pod(member.Key)) {
			return true
		}
	}
	return false
}

// hasTurn reports whether the group is next in line, and has waited long enough.
func (a *groupAttempt) hasTurn() bool {
	if !a.input.MayHold || a.Holding() {
		return false
	}
	next, due := a.core.nextInLine()
	return next == a.Group && !a.core.state.Time().Before(due)
}

// considerHold turns a rejection into a hold, if the gang has one or may begin one. It returns the node that is held for each member.
// A hold is planned anew at each attempt, since room may have been freed elsewhere, and nodes and members come and go.
func (a *groupAttempt) considerHold(header *eventlog.GroupDecision) map[eventlog.Key]string {
	if a.Last != nil {
		header.NoHoldAt = a.Last.NoHoldAt
	}
	now := a.core.state.Time()
	until := a.HoldUntil
	if a.hasTurn() {
		until = now.Add(holdLength(a.Holds))
	}
	if !now.Before(until) {
		return nil
	}
	held := a.planHold()
	if held == nil {
		header.NoHoldAt = a.core.state.Highest(eventlog.KindNode)
		return nil
	}
	header.Action = eventlog.GroupHold
	header.HoldUntil = until
	header.NoHoldAt = 0
	header.Message += holdingSentence
	return held
}

func holdLength(earlierHolds int) time.Duration {
	return firstHold << min(earlierHolds, maxHoldDoublings)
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
