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
	Nodes      []string                               // TopicFilter: the feasible ones, sorted
	Candidates []Candidate                            // TopicPreempt: sorted by node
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
	asker     framework.Asker
	devices   []*cluster.Node
	extenders []string // a new reply replaces the old, so also those that it refused
	again     bool     // the extenders have not seen one of them
}

func (u *unanswered) note(node *cluster.Node, v status) {
	switch {
	case v.by.filterPlugin == extenders:
		u.extenders, u.again = append(u.extenders, node.Name), u.again || v.code == framework.Unanswered
	case v.code == framework.Unanswered:
		u.asker, _ = v.by.Filter.(framework.Asker)
		u.devices = append(u.devices, node)
	}
}

// ask ends the attempt with a question, if one is needed.
func (a *attempt) ask(u *unanswered) bool {
	switch {
	case u.asker != nil:
		slices.SortFunc(u.devices, func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
		a.question = &Question{Pod: a.Pod.Ref, Topic: eventlog.TopicDevices, Allocate: u.asker.Ask(u.devices)}
	case u.again:
		slices.Sort(u.extenders)
		a.question = &Question{Pod: a.Pod.Ref, Topic: eventlog.TopicFilter, Nodes: u.extenders}
	}
	return a.question != nil
}
