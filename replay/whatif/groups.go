package whatif

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
)

// memberPair is what the record and the other run say for one member.
type memberPair struct {
	event           eventlog.Event // the member's Decision, or the header if it has none
	recorded, other *eventlog.Decision
}

func (p memberPair) differs() bool { return !sameEffect(p.recorded, p.other) }

// forOverlay returns the recorded decision. If the gang would not have preempted, a member that had no victims of its own
// owes its node to the preemption as much as the others do, and so counts as a preemptor.
func (p memberPair) forOverlay(recorded, other *eventlog.GroupDecision) *eventlog.Decision {
	if recorded.Action != eventlog.GroupPreempt || other.Action == eventlog.GroupPreempt || p.recorded.Node == "" {
		return p.recorded
	}
	preemptor := *p.recorded
	preemptor.Action = eventlog.ActionPreempt
	return &preemptor
}

// decideGroupAgain is decideAgain for a whole run. It is compared at its header, so the closed loop never leaves the record inside one.
func (r *replayer) decideGroupAgain(ctx context.Context, e eventlog.Event, header *eventlog.GroupDecision) (differs bool, _ error) {
	run, err := r.supposeGroup(ctx, r.core, header)
	if err != nil {
		return false, err
	}
	pairs := r.pairMembers(e, header, run)
	var rule string
	if slices.ContainsFunc(pairs, memberPair.differs) {
		rule, err = r.ruleToBlame(func(core *scheduler.Core) (bool, error) {
			other, err := r.supposeGroup(ctx, core, header)
			return err == nil && !slices.ContainsFunc(r.pairMembers(e, header, other), memberPair.differs), err
		})
	}
	differs = !replay.SameGroupDecision(header, run.Header, run.Quotation)
	for _, p := range pairs {
		r.overlay.add(p.event, p.forOverlay(header, run.Header), p.other)
		differs = differs || !replay.SameDecision(p.recorded, p.other, run.Quotation)
		if p.differs() {
			r.report.differ(p.event, p.recorded, p.other, rule)
		}
	}
	return differs, err
}

// supposeGroup is suppose for a group. If there is nothing to decide, the run is empty.
func (r *replayer) supposeGroup(ctx context.Context, core *scheduler.Core, header *eventlog.GroupDecision) (*scheduler.GroupRun, error) {
	input := core.InputOf(header)
	if r.blame != nil { // Another release may allocate other devices.
		input.Answers = slices.DeleteFunc(input.Answers, func(a projector.Answer) bool { return a.Topic == eventlog.TopicDevices })
	}
	status := core.GroupStatus(header.Group)
	for range mostQuestions * (status.Ready + 1) {
		run, question, err := core.DecideGroup(header.Group, input)
		switch {
		case question != nil:
			input.Answers = append(input.Answers, projector.Answer{Answer: r.answer(ctx, question)})
		case run == nil && err == nil:
			return &scheduler.GroupRun{Header: &eventlog.GroupDecision{Group: header.Group, Action: eventlog.GroupReject}}, nil
		default:
			return run, err
		}
	}
	return nil, errors.Newf("the attempt for the group %s does not stop asking questions", header.Group.Key)
}

// pairMembers has a pair for each member that either run decides. In the other run, such a member stays as it is.
func (r *replayer) pairMembers(e eventlog.Event, header *eventlog.GroupDecision, run *scheduler.GroupRun) (pairs []memberPair) {
	unchanged := func(pod eventlog.Ref, in *eventlog.GroupDecision) *eventlog.Decision {
		return &eventlog.Decision{Pod: pod, Action: eventlog.ActionReject, Node: r.core.State().Pod(pod.Key).Nominated, Message: in.Message, Cause: header.Cause}
	}
	unpaired := map[eventlog.Ref]*eventlog.Decision{}
	for _, d := range run.Decisions {
		unpaired[d.Pod] = d
	}
	recorded := r.record.runs[e.Seq]
	for i, d := range recorded {
		other := unpaired[d.Pod]
		delete(unpaired, d.Pod)
		if other == nil {
			other = unchanged(d.Pod, run.Header)
		}
		pairs = append(pairs, memberPair{event: eventlog.Event{Seq: e.Seq + uint64(i) + 1, Time: e.Time}, recorded: d, other: other})
	}
	if len(recorded) < header.Count {
		return pairs // The stretch or the Epoch ends inside the run, so the rest of it is not known.
	}
	for _, d := range run.Decisions {
		if unpaired[d.Pod] != nil {
			pairs = append(pairs, memberPair{event: e, recorded: unchanged(d.Pod, header), other: d})
		}
	}
	return pairs
}
