package simulate

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// EmitRun logs the decision for a group, and returns the numbers of its members' Decisions.
func (s *Scratch) EmitRun(run *scheduler.GroupRun) (seqs []uint64) {
	s.Emit(run.Header)
	for _, decision := range run.Decisions {
		seqs = append(seqs, s.Emit(decision))
	}
	return seqs
}

// carryOutRun logs the whole run before it carries any of it out, since no other event may come inside one.
func (s *Scratch) carryOutRun(run *scheduler.GroupRun, decided func(*eventlog.Decision)) {
	if s.beforePreemption != nil && run.Header.Action == eventlog.GroupPreempt {
		s.beforePreemption()
	}
	for _, seq := range s.EmitRun(run) {
		s.CarryOut(seq)
	}
	for _, decision := range run.Decisions {
		decided(decision)
	}
}

// decideGroup tries a group, and answers the questions on the way. It returns nil if there is nothing to decide.
func (s *Scratch) decideGroup(ctx context.Context, key eventlog.GroupKey) *scheduler.GroupRun {
	var answers []uint64
	for s.err == nil {
		run, question, err := s.core.DecideGroup(key, scheduler.GroupInput{Answers: s.core.LoggedGroupAnswers(key, answers)})
		s.Fail(err)
		if question == nil {
			return run
		}
		answers = append(answers, s.Answer(ctx, question))
	}
	return nil
}

// placeGroup is place for the members of a group.
func (m *Model) placeGroup(ctx context.Context, key eventlog.GroupKey) bool {
	run := m.decideGroup(ctx, key)
	if run == nil || !slices.ContainsFunc(run.Decisions, m.changesRoom) {
		return false
	}
	if run.Header.Action == eventlog.GroupPreempt && m.NoPreemption {
		return false
	}
	m.carryOutRun(run, m.decided)
	return true
}

func (m *Model) whyGroupWaits(ctx context.Context, key eventlog.GroupKey) string {
	if run := m.decideGroup(ctx, key); run != nil {
		return run.Header.Message
	}
	return ""
}
