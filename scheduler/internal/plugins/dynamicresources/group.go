package dynamicresources

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// The search for a gang places one member after another, and cannot stop to ask. So one question serves all members
// with the same demand: for each node it has what the first would get, then what the second would get beside it, and
// so on. The replies are logged in that order under the node's name, and a member takes the first that still holds.

// maxMembersOnANode bounds the replies for one node. Few nodes take more pods.
const maxMembersOnANode = 256

// answerAmong returns the one of a group's answers that is about this filter's demand, or nil.
func (f *filter) answerAmong(answers []*eventlog.Answer) *eventlog.Answer {
	for _, answer := range answers {
		// A failure with no demand is not the allocator's, and stands for any.
		if answer.Demand == f.stamp() || answer.Demand == 0 {
			return answer
		}
	}
	return nil
}

// NeedsAnswer implements framework.GroupAsker.
func (f *filter) NeedsAnswer() bool { return f.demand != nil && f.answer == nil }

// AskForGroup implements framework.GroupAsker.
func (f *filter) AskForGroup(nodes []*cluster.Node, members int) func(context.Context) *eventlog.Answer {
	q := f.newQuestion(nodes)
	// One node's error must not keep a gang off all the others.
	q.errorsByNode = true
	holders := make([]deviceHolders, len(q.nodes))
	for i := range q.nodes {
		holders[i] = deviceHolders{}
		for _, id := range q.nodes[i].ids {
			if f.inventory.inUse(id) {
				holders[i][id] = slices.Clone(f.inventory.holders[id])
			}
		}
	}
	allocator := f.allocator
	return func(ctx context.Context) *eventlog.Answer {
		if err := allocator.runInSuccession(ctx, q, holders, min(members, maxMembersOnANode)); err != nil {
			return &eventlog.Answer{Demand: q.stamp, Error: err.Error()}
		}
		return q.answer()
	}
}

type deviceHolders = map[structured.DeviceID][]holder

// runInSuccession allocates for one member on every node, then for another on the nodes that served the first, and so
// on. It leaves all results in the question, by node. holders is in the order of the question's nodes.
func (a *allocator) runInSuccession(ctx context.Context, q *question, holders []deviceHolders, members int) error {
	results := make([][]nodeResult, len(q.nodes))
	open := make([]int, len(q.nodes)) // for each node of the round, its index in results
	for i := range open {
		open[i] = i
	}
	round := *q
	for ; members > 0 && len(open) > 0; members-- {
		if err := a.run(ctx, &round); err != nil {
			return err
		}
		var nextOpen []int
		var nextNodes []nodeResult
		for i, node := range round.nodes {
			results[open[i]] = append(results[open[i]], node)
			fuller, err := node.afterAllocation(holders[open[i]])
			if err != nil {
				return err
			}
			if fuller != nil {
				nextOpen = append(nextOpen, open[i])
				nextNodes = append(nextNodes, nodeResult{nodeDevices: fuller, lacked: node.lacked})
			}
		}
		open = nextOpen
		round.nodes = nextNodes
	}
	q.nodes = slices.Concat(results...)
	return nil
}

// afterAllocation adds the node's result to the holders, and returns its devices as they then are.
// It returns nil if the result takes nothing, since the next member's would be the same.
func (n *nodeResult) afterAllocation(holders deviceHolders) (*nodeDevices, error) {
	encoded := n.result.Value().picks
	if encoded == "" {
		return nil, nil
	}
	picks, err := decodePicks([]byte(encoded))
	if err != nil {
		return nil, err
	}
	taken := false
	for i := range picks {
		device, found := n.find(&picks[i])
		if found && !picks[i].admin {
			holders[device.id()] = append(holders[device.id()], picks[i].holder())
			taken = true
		}
	}
	if !taken {
		return nil, nil
	}
	return newNodeDevices(n.nodeSlices, n.name, n.slot, holders), nil
}

func (p *pick) holder() holder {
	if !p.shared {
		return holder{}
	}
	h := holder{share: "to be derived", consumed: capacities{}}
	for _, c := range p.consumed {
		h.consumed[c.name] = c.amount
	}
	return h
}

// adoptAllocationOfMember lets the members of one search share a claim that is not allocated yet. Each one's Decision
// then has the same allocation, so whichever binding comes first writes it, and the others find it there.
func (c *claim) adoptAllocationOfMember(in framework.Input) error {
	state := in.Cluster.State
	if in.Pod.Group == nil || c.value.Status.Allocation != nil || state.TrialDepth() == 0 {
		return nil
	}
	for _, open := range state.Holders(eventlog.KindResourceClaim, c.Key) {
		holder := state.Pod(open.Pod.Key)
		// The bindings of a search have no header, and those of an earlier run do.
		if open.Run != 0 || holder == nil || holder.Group != in.Pod.Group {
			continue
		}
		at := slices.IndexFunc(open.Claims, func(choice eventlog.ClaimChoice) bool { return choice.Claim == c.Ref && len(choice.Allocation) > 0 })
		if at < 0 {
			continue
		}
		c.adopted = open.Claims[at].Allocation
		c.value = new(*c.value)
		c.value.Status.Allocation = &resourcev1.AllocationResult{}
		return errors.Wrapf(c.value.Status.Allocation.Unmarshal(c.adopted), "the allocation of claim %s", c.Key)
	}
	return nil
}

// UnallocatedClaims returns the sorted names of those of a pod's claims that have no allocation.
func UnallocatedClaims(c *cluster.Cluster, pod *cluster.Pod) (names []string) {
	if len(pod.Value.Spec.ResourceClaims) == 0 {
		return nil
	}
	claims, _ := claimsOf(framework.Input{Cluster: c, Pod: pod})
	for _, claim := range claims {
		if claim.value.Status.Allocation == nil {
			names = append(names, claim.Name)
		}
	}
	slices.Sort(names)
	return names
}
