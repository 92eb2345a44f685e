package dynamicresources

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Preemption frees no device, so every code is below zero.
const (
	codeNoDevices framework.Code = -1 - iota
	codeTimeout
	codeInvalidPool
	codePinned // and below: codePinned - i is the filter's pin i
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
	pins      []pin

	// The rest is unset if every claim is allocated.
	demand    *demand
	catalog   *catalog
	inventory *inventory
	answer    *eventlog.Answer // nil unless it is about this demand
	picks     [][]pick         // answer.Allocations
	scratch   []byte
}

// read takes an answer in, unless the claims or their classes have changed since the question.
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
	f.answer, f.picks = answer, make([][]pick, len(answer.Allocations))
	for i, encoded := range answer.Allocations {
		var err error
		if f.picks[i], err = decodePicks(encoded); err != nil {
			return err
		}
	}
	for _, reply := range answer.Nodes {
		if reply.Reply == eventlog.ReplyApproved && (reply.Allocation < 0 || reply.Allocation >= len(f.picks)) {
			return errors.Newf("the allocator's answer for node %s refers to an allocation that it lacks", reply.Name)
		}
	}
	return nil
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	if f.demand != nil {
		switch reply := f.reply(node); {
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
	for i, pin := range f.pins {
		if pin.allows(node.Object) {
			continue
		}
		// A claim that PostFilter can deallocate is the one to name.
		if code = codePinned - framework.Code(i); pin.loose(f.cluster.State, f.pod) {
			break
		}
	}
	return code
}

// reply returns what the allocator said of a node, if that still holds.
func (f *filter) reply(node *cluster.Node) *eventlog.NodeAnswer {
	if f.answer == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(f.answer.Nodes, node.Name, func(n eventlog.NodeAnswer, name string) int {
		return strings.Compare(n.Name, name)
	})
	if !found || !f.holds(&f.answer.Nodes[i], f.catalog.offer(node)) {
		return nil
	}
	return &f.answer.Nodes[i]
}

func (f *filter) holds(reply *eventlog.NodeAnswer, o *offer) bool {
	if o.newest > f.answer.Slices {
		return false
	}
	if reply.Reply != eventlog.ReplyApproved {
		f.scratch = f.inventory.appendUsed(f.scratch[:0], o)
		return reply.Supply == supply(o, f.scratch)
	}
	picks := f.picks[reply.Allocation]
	for i := range picks {
		if s, at := o.find(&picks[i]); s == nil || !picks[i].admin && f.inventory.inUse(s.ids[at]) {
			return false
		}
	}
	return true
}

// supply changes when a device is taken or freed, or a slice goes or comes within reach.
// It is the same for like nodes, and so costs the log next to nothing.
func supply(o *offer, used []byte) uint32 {
	return crc32.Update(uint32(len(o.pools)<<16+len(o.reached)), crc32.IEEETable, used)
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
	for i, pin := range f.pins {
		if slices.Contains(codes, codePinned-framework.Code(i)) && pin.loose(f.cluster.State, f.pod) {
			decision.Claims = append(decision.Claims, pin.choice())
			return "deallocation of ResourceClaim completed"
		}
	}
	return "still not schedulable"
}
