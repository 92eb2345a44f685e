package advice

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/scheduler"
)

// maxQuestions bounds how often one trial runs the device allocator.
const maxQuestions = 4

// outcome is what the core made of some changes.
type outcome struct {
	node     string              // where the pod goes; empty if the changes prove nothing
	failures []scheduler.Failure // what the node that they were meant for still objects
}

// try makes changes that are meant for a node, has the core decide, and takes the changes back.
func (s *search) try(ctx context.Context, changes []Change, node string) outcome {
	id := node
	for i := range changes {
		id += "\n" + changes[i].Text
	}
	result, known := s.outcomes[id]
	if known || s.trialsLeft == 0 || ctx.Err() != nil {
		return result
	}
	s.trialsLeft--
	result = s.runTrial(ctx, changes, node)
	s.outcomes[id] = result
	return result
}

func (s *search) runTrial(ctx context.Context, changes []Change, node string) outcome {
	moved, allowed := s.movedBy(changes)
	if !allowed {
		return outcome{}
	}
	rollBack := s.scratch.Suppose()
	defer rollBack()
	for i := range changes {
		s.apply(&changes[i])
	}
	report := s.decide(ctx, s.key, node)
	result := s.judge(report, node)
	if result.node == "" || len(moved) == 0 {
		return result
	}
	// The advice must not leave other pods pending in this one's place.
	decisions := []*eventlog.Decision{report.Decision}
	if s.gang != nil {
		decisions = report.Group.Run.Decisions
	}
	for _, d := range decisions {
		s.bind(d.Pod.Key, d.Node)
	}
	allPlaced := s.placeElsewhere(ctx, moved)
	if !allPlaced {
		return outcome{}
	}
	return result
}

// decide returns nil if the core gives no decision.
func (s *search) decide(ctx context.Context, pod eventlog.Key, node string) *scheduler.Report {
	var answers []projector.Answer
	for range maxQuestions {
		report, err := s.explainNode(pod, answers, node)
		switch {
		case err != nil:
			s.scratch.Fail(err)
			return nil
		case report.Question == nil:
			return report
		case report.Question.Topic != eventlog.TopicDevices:
			return nil
		}
		answer := report.Question.Allocate(ctx)
		report.Question.Complete(answer)
		// A lone pod reads only the first, and a gang has one for each kind of member.
		answers = slices.Insert(answers, 0, projector.Answer{Answer: answer})
	}
	return nil
}

func (s *search) explainNode(pod eventlog.Key, answers []projector.Answer, node string) (*scheduler.Report, error) {
	if s.gang == nil || pod != s.key {
		return s.scratch.Core().ExplainNode(pod, answers, node)
	}
	input := s.scratch.InputFor(s.key)
	input.Answers = answers
	return s.scratch.Core().ExplainMemberNode(s.key, input, node)
}

func (s *search) isUnusable(node string) bool { return census.Unusable(s.state.Node(node)) != "" }

func (s *search) judge(report *scheduler.Report, node string) outcome {
	if report != nil && s.gang != nil {
		return s.judgeGang(report)
	}
	if report == nil || len(report.Nodes) == 0 {
		return outcome{}
	}
	d, there := report.Decision, report.Nodes[0]
	placed := d.Action == eventlog.ActionBind
	switch {
	case s.asked != "":
		placed = placed && there.Feasible
	case placed && d.Node != node:
		// A pod that tolerates everything may be sent to a dead node, which helps nobody.
		placed = !s.isUnusable(d.Node)
	}
	if placed {
		return outcome{node: d.Node}
	}
	return outcome{failures: there.Failures}
}
