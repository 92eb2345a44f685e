package scheduler

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Question is what an attempt needs from outside. Its reply is logged as an
// Answer with the same Pod and Topic, and the pod is then tried again.
type Question struct {
	Pod   eventlog.Ref
	Topic eventlog.Topic

	Allocate   func(context.Context) *eventlog.Answer // TopicDevices: safe on any goroutine
	Nodes      []string                               // TopicFilter: feasible ones, sorted
	Candidates []Candidate                            // TopicPreempt: sorted by node

	refusals []eventlog.NodeAnswer // from the attempt's earlier questions on the topic
}

// Complete makes a reply ready for the log. An Answer replaces the one before it,
// so it has to repeat the earlier refusals, about which nobody was asked again.
func (q *Question) Complete(answer *eventlog.Answer) {
	answer.Pod = q.Pod
	answer.Topic = q.Topic
	if answer.Error == "" && len(q.refusals) > 0 {
		answer.Nodes = append(answer.Nodes, q.refusals...)
		slices.SortFunc(answer.Nodes, func(a, b eventlog.NodeAnswer) int { return strings.Compare(a.Name, b.Name) })
	}
}

// Candidate is a node on which a preemption would make room.
type Candidate struct {
	Node       string
	Victims    []eventlog.Ref
	Violations int
	Pods       []eventlog.Ref // all that are on the node
}

// unanswered gathers the nodes that wait on a question.
type unanswered struct {
	asker   framework.Asker
	devices []*cluster.Node
	dryRun  bool // the nodes pass the other filters only without their pods of lower priority
	// These are the slots of the nodes that pass every plugin, by what the extenders have said of them.
	unasked, refused []int32
}

func (u *unanswered) note(node *cluster.Node, result status) {
	byExtenders := result.by.filterPlugin == extenders
	switch {
	case byExtenders && result.code == framework.Unanswered:
		u.unasked = append(u.unasked, int32(node.Slot))
	case byExtenders:
		u.refused = append(u.refused, int32(node.Slot))
	case result.code == framework.Unanswered:
		u.asker, _ = result.by.Filter.(framework.Asker)
		u.devices = append(u.devices, node)
	}
}

// ask ends the attempt if a question is needed, and reports whether it did.
func (a *attempt) ask(u *unanswered) bool {
	switch {
	case u.asker != nil:
		a.Cluster.SortByName(u.devices)
		a.question = &Question{Pod: a.Pod.Ref, Topic: eventlog.TopicDevices, Allocate: u.asker.Ask(u.devices, u.dryRun)}
	case len(u.unasked) > 0:
		a.askExtenders(u.unasked, u.refused)
	default:
		return false
	}
	return true
}
