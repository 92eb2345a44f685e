package simulate

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
func (m *Model) decideGroup(ctx context.Context, key eventlog.GroupKey) *scheduler.GroupRun {
	var input scheduler.GroupInput
	if m.forFit {
		input.AlsoReady = isCreated
	}
	var answers []uint64
	for m.err == nil {
		input.Answers = m.core.LoggedGroupAnswers(key, answers)
		run, question, err := m.core.DecideGroup(key, input)
		m.Fail(err)
		switch {
		case question != nil:
			answers = append(answers, m.Answer(ctx, question))
		case run != nil && run.Header.Action == eventlog.GroupAdmit:
			m.EmitRun(run)
		default:
			return run
		}
	}
	return nil
}

func isCreated(pod *corev1.Pod) bool { return !isHeld(pod) }

// InputFor returns the input with which to ask about a member. If it is gated or another scheduler's, the others count as ready too.
func (s *Scratch) InputFor(member eventlog.Key) scheduler.GroupInput {
	if s.core.Readiness(member) == scheduler.NotReady {
		return scheduler.GroupInput{AlsoReady: isCreated}
	}
	return scheduler.GroupInput{}
}

func (s *Scratch) explainMember(ctx context.Context, key eventlog.Key) (*scheduler.Report, error) {
	if s.state.Run() != nil {
		s.Emit(&eventlog.Tick{}) // This voids the run in whose middle the question was asked.
	}
	input := s.InputFor(key)
	var answers []uint64
	for s.err == nil {
		input.Answers = s.core.LoggedGroupAnswers(s.core.GroupOf(key), answers)
		report, err := s.core.ExplainMember(key, input)
		if err != nil || report.Question == nil {
			return report, err
		}
		answers = append(answers, s.Answer(ctx, report.Question))
	}
	return nil, s.err
}

// GroupPlacement is what an attempt for a member made of its whole group.
type GroupPlacement struct {
	*eventlog.GroupDecision
	TopologyKey string `json:"topologyKey,omitempty"`
	// Domains has the one that was chosen or came closest first, and then the others from best to worst.
	Domains []scheduler.DomainReport `json:"domains"`
	// Victims are those of all the members.
	Victims []string `json:"victims,omitempty"`
	// Overruled says that the member did not get its top-scored node, because the group would then not have fitted.
	Overruled bool `json:"overruled,omitempty"`
}

// GroupPlacementOf returns nil if the report is of a lone pod.
func GroupPlacementOf(report *scheduler.Report) *GroupPlacement {
	if report.Group == nil {
		return nil
	}
	run := report.Group.Run
	g := &GroupPlacement{
		GroupDecision: run.Header, TopologyKey: report.Group.TopologyKey, Overruled: report.Overruled,
		Domains: append([]scheduler.DomainReport{}, report.Group.Domains...),
	}
	rank := func(d scheduler.DomainReport) int {
		switch {
		case d.Value == g.Domain:
			return 0
		case d.Feasible:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(g.Domains, func(a, b scheduler.DomainReport) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Total, a.Total), b.Fit-a.Fit)
	})
	for _, d := range run.Decisions {
		for _, victim := range d.Victims {
			g.Victims = append(g.Victims, victim.String())
		}
	}
	return g
}

// placeGroup is place for the members of a group.
func (m *Model) placeGroup(ctx context.Context, key eventlog.GroupKey) bool {
	if m.beforeTry != nil {
		m.announceMembers(key)
	}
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

func (m *Model) announceMembers(key eventlog.GroupKey) {
	members := m.state.Group(key).MembersByName()
	for _, pod := range members {
		if m.beforeTry != nil && m.isTriable(pod) {
			m.beforeTry(pod.Key)
		}
	}
}

func (m *Model) whyGroupWaits(ctx context.Context, key eventlog.GroupKey) string {
	run := m.decideGroup(ctx, key)
	if run != nil {
		return run.Header.Message
	}
	return ""
}
