package scheduler

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// placement is a member with the binding that a trial gave it.
type placement struct {
	member   *member
	decision *eventlog.Decision
	victims  []*cluster.Pod // that the trial removed to make room for it
}

// memberWaker is a plugin that may have kept a member out, and is asked whether a change may help that member.
type memberWaker struct {
	pod   *cluster.Pod
	waker framework.Waker
}

// begin opens a trial. In the outermost, the members give up the room that is kept for them, or each would have to
// leave the others' alone.
func (a *groupAttempt) begin() {
	a.core.Begin()
	a.marks = append(a.marks, len(a.placements))
	if len(a.marks) > 1 {
		return
	}
	for _, m := range a.members {
		if m.Nominated != nil {
			a.emit(rejectionOf(m.Pod, ""))
		}
	}
}

func (a *groupAttempt) keep() {
	a.core.Keep()
	a.marks = a.marks[:len(a.marks)-1]
}

func (a *groupAttempt) rollback() {
	a.core.Rollback()
	mark := a.marks[len(a.marks)-1]
	a.marks = a.marks[:len(a.marks)-1]
	for _, p := range a.placements[mark:] {
		p.member.placed = false
	}
	a.placements = a.placements[:mark]
}

func (a *groupAttempt) emit(body eventlog.Body) {
	state := a.core.state
	if err := a.core.Apply(eventlog.Event{Seq: state.Seq() + 1, Time: state.Time(), Body: body}); err != nil {
		panic(errors.NewAssertionErrorWithWrappedErrf(err, "a trial makes only events that the state allows"))
	}
}

// needed returns the fewest members that make a run: the quota, or one if the group has its minimum.
func (a *groupAttempt) needed() int { return max(a.quota.least(), 1) }

// satisfied reports whether the placements so far meet the quota.
func (a *groupAttempt) satisfied() bool {
	if len(a.placements) < a.needed() {
		return false
	}
	for role := range a.quota.byRole {
		if a.lacksRole(role) {
			return false
		}
	}
	return true
}

func (a *groupAttempt) lacksRole(role string) bool {
	lacking := a.quota.byRole[role]
	for i := 0; i < len(a.placements) && lacking > 0; i++ {
		if a.placements[i].member.role == role {
			lacking--
		}
	}
	return lacking > 0
}

// attemptFor prepares a member's filters for the nodes of a domain. It returns false if no node can pass.
// The attempt is valid until the next one begins, or the state changes.
func (a *groupAttempt) attemptFor(m *member, in *domain) (one *attempt, proceed bool) {
	a.tries++
	a.core.trying(&m.Ref)
	// This cannot fail, because a member that is not placed is pending.
	one, _ = a.core.begin(m.Key, m.shape.answers)
	one.decision.Answers = nil // the header has them
	one.GroupDevices = a.deviceAnswers
	refusal, message := one.refusal()
	if refusal == 0 {
		proceed = one.preFilter()
	} else {
		one.refuse(refusal, message)
	}
	a.noteBlockers(m, one)
	if proceed && in.label != "" {
		one.confineTo(in)
	}
	return one, proceed
}

// confineTo limits an attempt to a domain's nodes.
func (a *attempt) confineTo(in *domain) {
	a.confined = true
	if a.narrowedBy == nil {
		a.candidates.Slots = in.slots
		return
	}
	a.candidates.Slots = slices.DeleteFunc(a.candidates.Slots, func(slot int32) bool { return !in.has(a.Cluster.Nodes[slot]) })
}

// noteBlockers takes every filter that is not local for a blocker, since any of them may be what a later member fails on.
func (a *groupAttempt) noteBlockers(m *member, one *attempt) {
	for i := range one.filters {
		one.blockers.add(one.filters[i].filterPlugin)
	}
	a.failed = a.failed || one.decision.Action == eventlog.ActionError
	a.unknown = a.unknown || one.blockers.unknown
	if !one.isEntangled() {
		return
	}
	a.entangled = true
	if a.noted[m.like] {
		return
	}
	if a.noted == nil {
		a.noted = map[waitKey]bool{}
	}
	a.noted[m.like] = true
	for _, by := range one.blockers.wakers {
		a.wakers = append(a.wakers, memberWaker{pod: m.Pod, waker: by.waker})
	}
}

// isEntangled reports whether a member's attempt depends on more than its spec and each node alone.
func (a *attempt) isEntangled() bool {
	return len(a.blockers.wakers) > 0 || a.blockers.unknown || a.blockers.unfiltered
}

// placeAnywhere gives a member the node that is kept for it if it fits there, and otherwise the best of the domain.
func (a *groupAttempt) placeAnywhere(m *member, in *domain) bool {
	one, proceed := a.attemptFor(m, in)
	if !proceed || len(one.candidates.Slots) == 0 {
		return false
	}
	node := m.Nominated
	fitsWhereKept := node != nil && in.has(node) && one.checkWithNominees(node).passed()
	if !fitsWhereKept {
		node = one.choose()
	}
	if one.decision.Action == eventlog.ActionError {
		a.failed = true
		return false
	}
	if node == nil {
		return false
	}
	a.commit(m, one, node)
	return true
}

// placeOn gives a member one node, if it fits there.
func (a *groupAttempt) placeOn(m *member, node *cluster.Node) bool {
	one, proceed := a.attemptFor(m, &domain{})
	if !proceed || !one.checkWithNominees(node).passed() {
		return false
	}
	a.commit(m, one, node)
	return true
}

func (a *groupAttempt) commit(m *member, one *attempt, node *cluster.Node) {
	one.bind(node)
	a.emit(one.decision)
	m.placed = true
	a.placements = append(a.placements, placement{member: m, decision: one.decision})
}
