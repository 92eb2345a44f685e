package dynamicresources

import (
	"slices"
	"sort"
	"strings"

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
	codeLeftover
	codeUnlisted
	codeNotOptedIn
	codeFeature // and below: codeFeature - i says that the node's devices need features[i]

	codeUnavailable framework.Code = -100 // and below: codeUnavailable - i says that the allocated claim i cannot be used on the node
)

// Reasons as an Answer stores them. A plain shortage has none.
const (
	reasonTimeout     = "timed out trying to allocate devices"
	reasonInvalidPool = "invalid resource pools were encountered"
	reasonErrorPrefix = "error: " // and then the allocator's words
)

type filter struct {
	allocator *allocator
	cluster   *cluster.Cluster
	pod       *cluster.Pod
	allocated []allocatedClaim

	// The rest is unset if there is nothing to allocate.
	demand    *demand
	inventory *inventory
	extended  *extendedChecks  // nil unless a class serves one of the pod's resources
	answer    *eventlog.Answer // nil unless it is about this demand
	picks     [][]pick         // answer.Allocations
	forGroup  bool             // the answer is one of a gang's
	mayAbort  bool             // the answer has a node's error
	next      int              // the index in answer.Nodes after the last one that was looked up
}

// stamp tells an answer to this question from any other.
func (f *filter) stamp() uint64 { return f.demand.stamp() ^ f.inventory.slices.rules.stamp }

// read accepts an answer, unless the claims, their classes or the taint rules have changed since the question.
func (f *filter) read(answer *eventlog.Answer) error {
	if answer == nil {
		return nil
	}
	current := answer.Demand == f.stamp()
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
		if f.errorOf(reply) != "" {
			f.mayAbort = true
		}
	}
	return nil
}

// errorOf returns the error that a node's reply stands for, or "".
func (f *filter) errorOf(reply *eventlog.NodeAnswer) string {
	if reply.Reason == reasonTimeout && f.cluster.Behaviours.DeviceTimeoutIsAnError {
		return "node " + reply.Name + ": " + reasonTimeout
	}
	if cause, isError := strings.CutPrefix(reply.Reason, reasonErrorPrefix); isError {
		return cause
	}
	return ""
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	code := f.checkDemand(node)
	if code != framework.Pass {
		return code
	}
	for i, c := range f.allocated {
		if c.availableOn(node.Object) {
			continue
		}
		// A claim that PostFilter can deallocate is the one to name.
		code = codeUnavailable - framework.Code(i)
		if c.unusedByOthers(f.cluster.State, f.pod) {
			break
		}
	}
	return code
}

func (f *filter) checkDemand(node *cluster.Node) framework.Code {
	if f.demand == nil {
		return framework.Pass
	}
	if f.extended != nil {
		code, settled := f.checkExtended(node)
		if settled {
			return code
		}
	}
	reply := f.reply(node)
	switch {
	case reply == nil && f.forGroup:
		return codeNoDevices // other members have taken the devices of every reply, and a trial cannot ask again
	case reply == nil:
		return framework.Unanswered
	case reply.Reply == eventlog.ReplyApproved:
		return framework.Pass
	case reply.Reason == "":
		return codeNoDevices
	case f.errorOf(reply) != "":
		return framework.Abort
	case reply.Reason == reasonTimeout:
		return codeTimeout
	case reply.Reason == reasonInvalidPool:
		return codeInvalidPool
	}
	for i := range features {
		if reply.Reason == features[i].reason() {
			return codeFeature - framework.Code(i)
		}
	}
	return codeNoDevices
}

func (f *filter) Sift(nodes cluster.Set) []int32 { return storage.Sift(f, nodes) }

// fewNodes returns the slots outside which no node passes, if those are one or none. Otherwise it returns nil.
func (f *filter) fewNodes() []int32 {
	if f.demand != nil && f.answer == nil && (f.extended == nil || !f.extended.byPluginsAlone) {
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
	// The answer for a gang has several replies for a node; see group.go.
	var found *eventlog.NodeAnswer
	for ; i < len(replies) && replies[i].Name == node.Name; i++ {
		if found == nil && f.holds(&replies[i], node) {
			found = &replies[i]
		}
	}
	f.next = i
	return found
}

// allocationOn returns the index in f.picks of the devices that the pod would get on a node, or -1 for none.
func (f *filter) allocationOn(node *cluster.Node) int {
	reply := f.reply(node)
	if reply == nil || reply.Reply != eventlog.ReplyApproved {
		return -1
	}
	return reply.Allocation
}

// holds reports whether a reply is still true of a node.
func (f *filter) holds(reply *eventlog.NodeAnswer, node *cluster.Node) bool {
	now := f.inputsOf(node)
	approved := reply.Reply == eventlog.ReplyApproved
	if now.newest > f.answer.Slices || reply.Supply != now.stamp(approved) {
		return false
	}
	if !approved {
		return true
	}
	picks := f.picks[reply.Allocation]
	for i := range picks {
		device, found := now.find(&picks[i])
		if !found || !picks[i].admin && now.used[device.at]&takenWhole != 0 {
			return false
		}
	}
	return true
}

func (*filter) Reasons(code framework.Code) []string {
	switch {
	case code == codeNoDevices:
		return []string{"cannot allocate all claims"}
	case code == codeTimeout:
		return []string{reasonTimeout}
	case code == codeInvalidPool:
		return []string{reasonInvalidPool}
	case code == codeLeftover:
		return []string{"cannot schedule extended resource claim"}
	case code == codeUnlisted:
		return []string{"cannot fit resource"}
	case code == codeNotOptedIn:
		return []string{"node(s) had devices of a class without the label " + optInLabel + "=true"}
	case code > codeUnavailable:
		return []string{"cannot allocate all claims", features[codeFeature-code].reason()}
	default:
		return []string{"resourceclaim not available on the node"}
	}
}

// PostFilter deallocates one claim that kept the pod off a node and that no other pod uses, or deletes a leftover one.
func (f *filter) PostFilter(codes []framework.Code, decision *eventlog.Decision) string {
	for i, c := range f.allocated {
		if slices.Contains(codes, codeUnavailable-framework.Code(i)) && c.unusedByOthers(f.cluster.State, f.pod) {
			decision.Claims = append(decision.Claims, c.choice())
			return "deallocation of ResourceClaim completed"
		}
	}
	if f.extended != nil && f.extended.leftover != nil {
		leftover := claim{Object: f.extended.leftover}
		decision.Claims = append(decision.Claims, leftover.choice())
		decision.Extended = &eventlog.ExtendedClaim{Name: leftover.Name}
		return "deletion of ResourceClaim completed"
	}
	if f.cluster.Behaviours.OmitsStillNotSchedulable {
		return ""
	}
	return "still not schedulable"
}

// nodeByNode is all of a filter but its Sift, which would promise that it never aborts.
type nodeByNode interface {
	framework.Filter
	framework.Chooser
	framework.PostFilter
	framework.Asker
}

func (f *filter) filtering() framework.Filtering {
	if f.mayAbort {
		return framework.Filtering{Filter: struct{ nodeByNode }{f}}
	}
	return framework.Filtering{Filter: f, Within: f.fewNodes()}
}
