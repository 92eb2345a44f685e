package whatif

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// answer runs the device allocator, and speaks for the extenders from what they said about the same pod in the record.
func (r *replayer) answer(ctx context.Context, q *scheduler.Question) *eventlog.Answer {
	answer := &eventlog.Answer{}
	if q.Topic == eventlog.TopicDevices {
		answer = q.Allocate(ctx)
		r.notes.add(assumeAllocator)
	}
	guessed := false
	for _, node := range q.Nodes {
		reply, found := r.record.reply(q, node)
		if !found {
			reply = eventlog.NodeAnswer{Name: node, Reply: eventlog.ReplyApproved}
			guessed = true
		}
		answer.Nodes = append(answer.Nodes, reply)
	}
	for _, c := range q.Candidates {
		reply, found := r.record.reply(q, c.Node)
		// A recorded approval still applies if its victims are on the node, and include those that are proposed now.
		victimsApply := includes(c.Pods, reply.Victims) && includes(reply.Victims, c.Victims)
		if !found || reply.Reply == eventlog.ReplyApproved && !victimsApply {
			reply = eventlog.NodeAnswer{Name: c.Node, Reply: eventlog.ReplyApproved, Victims: c.Victims, Violations: c.Violations}
			guessed = true
		}
		answer.Nodes = append(answer.Nodes, reply)
	}
	q.Complete(answer)
	if guessed {
		r.notes.add(assumeApproval)
	} else if q.Topic != eventlog.TopicDevices {
		r.notes.add(assumeSameReply)
	}
	return answer
}

// reply finds what the extenders last said about one node for the question's pod.
func (r *record) reply(q *scheduler.Question, node string) (eventlog.NodeAnswer, bool) {
	for _, answer := range slices.Backward(r.replies[q.Pod]) {
		i, found := slices.BinarySearchFunc(answer.Nodes, node, func(n eventlog.NodeAnswer, name string) int { return strings.Compare(n.Name, name) })
		if found && answer.Topic == q.Topic {
			return answer.Nodes[i], true
		}
	}
	return eventlog.NodeAnswer{}, false
}

func includes(all, some []eventlog.Ref) bool {
	return !slices.ContainsFunc(some, func(ref eventlog.Ref) bool { return !slices.Contains(all, ref) })
}
