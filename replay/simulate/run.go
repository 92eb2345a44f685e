package simulate

import (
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
	for _, seq := range s.EmitRun(run) {
		s.CarryOut(seq)
	}
	for _, decision := range run.Decisions {
		decided(decision)
	}
}
