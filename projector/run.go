package projector

import (
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Run is a logged GroupDecision. Its members' Decisions are the next Count events.
type Run struct {
	Seq  uint64
	Time time.Time
	*eventlog.GroupDecision
}

// End returns the number of the run's last event.
func (r *Run) End() uint64 { return r.Seq + uint64(r.Count) }

// Run returns the run of which the last event left some Decisions still to come, or nil.
func (s *State) Run() *Run { return s.run }

// Continues reports whether an event is one that may come next in the open run.
func (s *State) Continues(body eventlog.Body) bool {
	decision, isDecision := body.(*eventlog.Decision)
	if !isDecision || decision.Action == eventlog.ActionWithdraw {
		return false
	}
	pod := s.Pod(decision.Pod.Key)
	return pod != nil && pod.Group != nil && pod.Group.Key == s.run.Group
}

func (s *State) setRun(run *Run) {
	save(s, &s.run)
	s.run = run
	s.markDirty(entryID{table: tableRun})
}

func (s *State) beginRun(e eventlog.Event, header *eventlog.GroupDecision) error {
	switch {
	case !s.synced:
		return errors.New("no decision may come before Synced")
	case s.groups[header.Group] == nil:
		return errors.Newf("there is no group %q", header.Group.String())
	case header.Count < 0:
		return errors.Newf("a run cannot have %d decisions", header.Count)
	}
	s.setRun(&Run{Seq: e.Seq, Time: e.Time, GroupDecision: header})
	return nil
}

// completeRun is called once the run's last event is folded. Only now does the group's own state change.
func (s *State) completeRun() {
	run := s.run
	s.setRun(nil)
	group := s.groups[run.Group]
	state := GroupState{Last: run, Holds: group.Holds, Admitted: group.Admitted || run.Action == eventlog.GroupAdmit}
	if run.Reason == eventlog.GroupNoRoom || run.Reason == eventlog.GroupNeverFits {
		state.WaitingSince = group.WaitingSince
		holdEnds := group.Holding() && run.Action != eventlog.GroupHold
		if state.WaitingSince.IsZero() || holdEnds {
			state.WaitingSince = run.Time
		}
	}
	if run.Action == eventlog.GroupHold {
		state.HoldUntil = run.HoldUntil
		if !group.Holding() {
			state.Holds++
		}
	} else {
		s.endHold(group)
	}
	if run.Action == eventlog.GroupBind {
		state.Holds = 0
	}
	s.setGroupState(group, state)
}

// voidRun takes back a run that was cut short. The binder gets no order before a run is complete, so nothing of it has
// been written, and what it reserved is free at once. In a log only an Epoch does this. A reader that goes on from the
// middle of a run does it with any event of its own.
func (s *State) voidRun() {
	for seq := s.run.Seq + 1; seq <= s.seq; seq++ {
		open := s.open[seq]
		if open == nil {
			continue
		}
		pod := s.Pod(open.Pod.Key)
		s.editScheduling(pod)
		pod.clearSchedulingState()
		s.saveOpen(open)
		open.Result = eventlog.ResultMoot
		s.release(open, func(*Hold) bool { return true })
	}
	s.setRun(nil)
}

func (r *Run) code(c *wire.Coder) {
	wire.Uint(c, &r.Seq)
	wire.Time(c, &r.Time)
	r.Code(c)
}

func (s *State) restoreRun(c *wire.Coder) {
	s.run = &Run{GroupDecision: &eventlog.GroupDecision{}}
	s.run.code(c)
	if c.Err() == nil && s.groups[s.run.Group] == nil {
		c.Fail(errors.Newf("the group %q is missing", s.run.Group.String()))
	}
}
