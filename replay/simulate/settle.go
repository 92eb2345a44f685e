package simulate

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
)

// Settle makes decisions and carries them out until every pod that is left waits for a change or keeps failing.
// It calls decided with each decision once that is carried out.
func (s *Scratch) Settle(ctx context.Context, decided func(*eventlog.Decision)) {
	for s.err == nil {
		progress := s.DecideReady(ctx, decided)
		if !progress || s.core.Pending().Backoff == 0 {
			return
		}
		s.Now = s.Now.Add(s.core.Config().MaxBackoff)
	}
}

// DecideReady is like Settle, but does not wait for the pods that are backing off. It reports whether it logged a decision.
func (s *Scratch) DecideReady(ctx context.Context, decided func(*eventlog.Decision)) (progress bool) {
	s.core.Advance(s.Now)
	for s.err == nil {
		step, ok := s.core.Next()
		switch {
		case !ok:
			return progress
		case step.Question != nil:
			s.Answer(ctx, step.Question)
		case step.Tick:
			s.Emit(&eventlog.Tick{})
		case step.Group != nil && !step.Repeat:
			s.carryOutRun(step.Group, decided)
			progress = true
		case step.Decision != nil && !step.Repeat:
			if s.beforePreemption != nil && len(step.Decision.Victims) > 0 {
				s.beforePreemption()
			}
			seq := s.Emit(step.Decision)
			s.CarryOut(seq)
			decided(step.Decision)
			progress = true
		}
		s.Fail(ctx.Err())
	}
	return progress
}
