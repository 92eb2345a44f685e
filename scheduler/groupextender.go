package scheduler

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// An extender is asked about the victims of one pod at a time. So a gang's plan is made first, and the extenders are then
// asked, for one member of each shape, about the nodes on which that shape evicts. A node that they refuse is spared, and
// the plan is made again.

// maxSparedNodes bounds those rounds. It belongs to the rules revision.
const maxSparedNodes = 128

// approvedPlan returns the first plan whose victims the extenders approve, or nil. It may end the attempt with a question.
func (a *groupAttempt) approvedPlan(plan func(spared map[string]bool) *clearingPlan) *clearingPlan {
	spared := map[string]bool{}
	for _, shape := range a.shapes {
		if shape.victimsAnswer == nil {
			continue
		}
		a.unknown = true
		a.victimsRefused = true
		if shape.victimsAnswer.Error != "" {
			a.failed = true
			return nil
		}
		for _, reply := range shape.victimsAnswer.Nodes {
			if !isApproval(reply) {
				spared[reply.Name] = true
			}
		}
	}
	for len(spared) <= maxSparedNodes {
		found := plan(spared)
		if found == nil {
			return nil
		}
		before := len(spared)
		question := a.checkVictims(found, spared)
		switch {
		case len(spared) > before:
		case question != nil:
			for _, name := range slices.Sorted(maps.Keys(spared)) {
				question.refusals = append(question.refusals, eventlog.NodeAnswer{Name: name, Reply: eventlog.ReplyRefused})
			}
			a.question = question
			return nil
		default:
			return found
		}
	}
	return nil
}

// checkVictims spares the nodes on which the extenders want other victims than the plan's. It returns a question if they have yet to hear of some node.
func (a *groupAttempt) checkVictims(plan *clearingPlan, spared map[string]bool) (question *Question) {
	for _, shape := range a.shapes {
		if !shape.spec.extendersPreempt {
			continue
		}
		candidates := a.candidatesOf(plan, shape)
		for _, c := range candidates {
			var reply *eventlog.NodeAnswer
			if shape.victimsAnswer != nil {
				reply = replyFor(shape.victimsAnswer.Nodes, a.cluster.Node(c.Node))
			}
			isOther := func(victim eventlog.Ref) bool { return !slices.Contains(c.Victims, victim) }
			switch {
			case reply == nil && question == nil:
				question = &Question{Pod: shape.first.Ref, Topic: eventlog.TopicPreempt, Candidates: candidates}
			case reply == nil:
			case len(reply.Victims) != len(c.Victims) || slices.ContainsFunc(reply.Victims, isOther):
				spared[c.Node] = true
			}
		}
	}
	return question
}

// candidatesOf returns the nodes on which a plan evicts for members of one shape, sorted.
func (a *groupAttempt) candidatesOf(plan *clearingPlan, shape *memberShape) (candidates []Candidate) {
	victims := map[string][]eventlog.Ref{}
	for _, p := range plan.placements {
		if p.member.shape == shape && len(p.victims) > 0 {
			victims[p.decision.Node] = append(victims[p.decision.Node], refs(p.victims)...)
		}
	}
	for name, evicted := range victims {
		c := Candidate{Node: name, Pods: refs(a.cluster.Node(name).Pods)}
		// The rest of a group that is disrupted as a whole is on other nodes.
		c.Victims = slices.DeleteFunc(evicted, func(victim eventlog.Ref) bool { return !slices.Contains(c.Pods, victim) })
		candidates = append(candidates, c)
	}
	slices.SortFunc(candidates, func(x, y Candidate) int { return strings.Compare(x.Node, y.Node) })
	return candidates
}

// sparing returns a removal that takes nothing from some nodes.
func sparing(removable removal, spared map[string]bool) removal {
	if len(spared) == 0 {
		return removable
	}
	return func(node *cluster.Node) []*cluster.Pod {
		if spared[node.Name] {
			return nil
		}
		return removable(node)
	}
}
