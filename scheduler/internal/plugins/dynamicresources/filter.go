package dynamicresources

import (
	"slices"
	"sort"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Preemption frees no device, so every code is below zero.
const (
	codeNoDevices framework.Code = -1 - iota
	codeTimeout
	codeInvalidPool
	codeElsewhere // and below: codeElsewhere - i says that the allocated claim i has its devices on other nodes
)

// Reasons as an Answer stores them. A plain shortage has none.
const (
	reasonTimeout     = "timed out trying to allocate devices"
	reasonInvalidPool = "invalid resource pools were encountered"
)

type filter struct {
	allocator *allocator
	cluster   *cluster.Cluster
	pod       *cluster.Pod
	allocated []allocatedClaim

	// The rest is unset if every claim is allocated.
	demand    *demand
	inventory *inventory
	answer    *eventlog.Answer // nil unless it is about this demand
	picks     [][]pick         // answer.Allocations
	next      int              // the index in answer.Nodes after the last one that was looked up
}

// read accepts an answer, unless the claims or their classes have changed since the question.
func (f *filter) read(answer *eventlog.Answer) error {
	if answer == nil {
		return nil
	}
	current := answer.Demand == f.demand.stamp()
	if !current && !f.cluster.Behaviours.HashesOnlyLoggedClaims {
		current = f.demand.hasRemarshalledStamp(f.cluster.State, answer.Demand)
	}
	// A failure with no demand is not the allocator's, and stands for any.
	if answer.Error != "" && (current || answer.Demand == 0) {
		return errors.Newf("%s", answer.Error)
	}
	if !current {
		return nil
	}
	f.answer = answer
	f.picks = make([][]pick, len(answer.Allocations))
	for i, encoded := range answer.Allocations {
		picks, err := decodePicks(encoded)
		if err != nil {
			return err
		}
		f.picks[i] = picks
	}
	for i := range answer.Nodes {
		reply := &answer.Nodes[i]
		if reply.Reply == eventlog.ReplyApproved && (reply.Allocation < 0 || reply.Allocation >= len(f.picks)) {
			return errors.Newf("the allocator's answer for node %s refers to an allocation that it lacks", reply.Name)
		}
	}
	return nil
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	if f.demand != nil {
		reply := f.reply(node)
		switch {
		case reply == nil:
			return framework.Unanswered
		case reply.Reason == reasonTimeout:
			return codeTimeout
		case reply.Reason == reasonInvalidPool:
			return codeInvalidPool
		case reply.Reply != eventlog.ReplyApproved:
			return codeNoDevices
		}
	}
	code := framework.Pass
	for i, c := range f.allocated {
		if c.availableOn(node.Object) {
			continue
		}
		// A claim that PostFilter can deallocate is the one to name.
		code = codeElsewhere - framework.Code(i)
		if c.unusedByOthers(f.cluster.State, f.pod) {
			break
		}
	}
	return code
}

func (f *filter) Sift(nodes cluster.Set) []int32 { return storage.Sift(f, nodes) }

// fewNodes returns the slots outside which no node passes, if those are one or none. Otherwise it returns nil.
func (f *filter) fewNodes() []int32 {
	if f.demand != nil && f.answer == nil {
		return []int32{}
	}
	for _, c := range f.allocated {
		if name := OnlyNode(c.value.Status.Allocation.NodeSelector); name != "" {
			return storage.Only(f.cluster, name)
		}
	}
	return nil
}

// reply returns what the allocator said of a node, if that still holds.
func (f *filter) reply(node *cluster.Node) *eventlog.NodeAnswer {
	if f.answer == nil {
		return nil
	}
	// Slots are mostly in the order of the names, so a pass over the nodes seldom needs the search.
	replies := f.answer.Nodes
	i := f.next
	if i >= len(replies) || replies[i].Name != node.Name {
		i = sort.Search(len(replies), func(i int) bool { return replies[i].Name >= node.Name })
	}
	if i == len(replies) || replies[i].Name != node.Name {
		return nil
	}
	f.next = i + 1
	if !f.holds(&replies[i], node) {
		return nil
	}
	return &replies[i]
}

// holds reports whether a reply is still true of a node.
func (f *filter) holds(reply *eventlog.NodeAnswer, node *cluster.Node) bool {
	devices := f.inventory.devicesOf(node)
	if devices.newest > f.answer.Slices {
		return false
	}
	if reply.Reply != eventlog.ReplyApproved {
		return reply.Supply == devices.supply
	}
	picks := f.picks[reply.Allocation]
	for i := range picks {
		from, index := devices.find(&picks[i])
		if from == nil || (!picks[i].admin && devices.used[index] != 0) {
			return false
		}
	}
	return true
}

func (*filter) Reasons(code framework.Code) []string {
	switch code {
	case codeNoDevices:
		return []string{"cannot allocate all claims"}
	case codeTimeout:
		return []string{reasonTimeout}
	case codeInvalidPool:
		return []string{reasonInvalidPool}
	default:
		return []string{"resourceclaim not available on the node"}
	}
}

// PostFilter deallocates one claim that kept the pod off a node and that no other pod uses.
func (f *filter) PostFilter(codes []framework.Code, decision *eventlog.Decision) string {
	for i, c := range f.allocated {
		if slices.Contains(codes, codeElsewhere-framework.Code(i)) && c.unusedByOthers(f.cluster.State, f.pod) {
			decision.Claims = append(decision.Claims, c.choice())
			return "deallocation of ResourceClaim completed"
		}
	}
	return "still not schedulable"
}
