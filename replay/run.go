package replay

import (
	"bytes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/scheduler"
)

// SameGroupDecision is SameDecision for the header of a run.
func SameGroupDecision(recorded, recomputed *eventlog.GroupDecision, quotation scheduler.Quotation) bool {
	aligned := *recorded
	aligned.Cause = recomputed.Cause
	aligned.WokenBy = recomputed.WokenBy
	if quotation.Agrees(recorded.Message, recomputed.Message) {
		aligned.Message = recomputed.Message
	}
	first, second := wire.Writer(nil), wire.Writer(nil)
	aligned.Code(first)
	recomputed.Code(second)
	return bytes.Equal(first.Buffer(), second.Buffer())
}

// checkGroupDecision repeats the whole search at the header, and keeps the Decisions that must follow.
func (s *sectionVerifier) checkGroupDecision(seq uint64, recorded *eventlog.GroupDecision) error {
	wrong := func(format string, args ...any) *Problem {
		problem := problemAt(seq, format, args...)
		problem.Recorded = recorded
		return problem
	}
	epoch, _ := s.core.State().Epoch()
	if epoch == nil || epoch.Mode == eventlog.ModeShadow {
		return wrong("a decision where no writer may decide")
	}
	name := recorded.Group.Key
	run, question, err := s.core.DecideGroup(recorded.Group, s.core.InputOf(recorded))
	switch {
	case err != nil:
		return wrong("%v", err)
	case question != nil:
		return wrong("the decision for the group %s needs an answer (%s) that the log does not hold", name, question.Topic)
	case run == nil:
		return wrong("the rules give nothing to decide for the group %s", name)
	case !SameGroupDecision(recorded, run.Header, run.Quotation):
		problem := wrong("the decision for the group %s is not what the rules give", name)
		problem.Recomputed = run.Header
		return problem
	}
	s.expected = run
	if recorded.Count == 0 || s.core.GroupGoesBeforeAll(recorded.Group) {
		return nil
	}
	return s.checkNonePassedOver(seq, recorded, "the group "+name.String(), recorded.Priority)
}

// checkInRun checks an event that comes while a run is incomplete. Only an Epoch may cut a run short.
func (s *sectionVerifier) checkInRun(e eventlog.Event) error {
	state := s.core.State()
	run := state.Run()
	recorded, isDecision := e.Body.(*eventlog.Decision)
	if !isDecision || !state.Continues(recorded) {
		return problemAt(e.Seq, "the run of event %d is cut short, and not by an Epoch", run.Seq)
	}
	s.progress.decisions++
	if s.expected == nil {
		return nil // The header lies before the snapshot that the log starts from, and is taken on trust with it.
	}
	return s.comparer.check(e.Seq, recorded, s.expected.Decisions[e.Seq-run.Seq-1], s.expected.Quotation)
}
