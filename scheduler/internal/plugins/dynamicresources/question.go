package dynamicresources

import (
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// question is all that the allocator needs. It holds nothing that the writer's goroutine changes.
type question struct {
	demand *demand
	stamp  uint64
	cache  *resultCache
	nodes  []nodeResult // by name

	errorsByNode bool // an error is one node's reply, and does not end the question
}

// nodeResult is a node's devices with the allocator's result for them, which is zero until it is known.
// Results are interned because many nodes have the same one, which an Answer stores once.
type nodeResult struct {
	*nodeDevices
	lacked resourceSet // follows from the Node object, and so is the same for one nodeDevices
	result unique.Handle[result]
}

func (n *nodeResult) known() bool { return n.result != unique.Handle[result]{} }

// stamp returns the checksum that a reply carries, and with which it lapses. The approval of whole
// devices needs none of the supply, since it is easy to see whether they are still free.
func (n *nodeResult) stamp(approved bool) uint32 {
	var supply uint32
	if !approved || n.divisible {
		supply = n.supply
	}
	return supply + uint32(n.lacked)
}

func (f *filter) inputsOf(node *cluster.Node) nodeResult {
	return nodeResult{nodeDevices: f.inventory.devicesOf(node), lacked: f.demand.extended.lackedBy(node)}
}

// result is the allocator's reply for one node.
type result struct {
	picks  string // encoded; empty if the claims cannot be allocated
	reason string
}

// Ask also carries over the replies that still hold, since an Answer replaces the one before it.
func (f *filter) Ask(nodes []*cluster.Node, dryRun bool) func(context.Context) *eventlog.Answer {
	q := f.newQuestion(nodes)
	q.errorsByNode = dryRun && f.cluster.Behaviours.PreemptionOutlivesErrors
	if f.answer != nil {
		q.nodes = append(q.nodes, f.otherReplies(nodes)...)
		slices.SortFunc(q.nodes, func(a, b nodeResult) int { return strings.Compare(a.name, b.name) })
	}
	allocator := f.allocator
	return func(ctx context.Context) *eventlog.Answer {
		if err := allocator.run(ctx, q); err != nil {
			return &eventlog.Answer{Demand: q.stamp, Error: err.Error()}
		}
		return q.answer()
	}
}

func (f *filter) newQuestion(nodes []*cluster.Node) *question {
	q := &question{demand: f.demand, stamp: f.stamp(), cache: resultCacheOf(f.cluster), nodes: make([]nodeResult, 0, len(nodes))}
	for _, node := range nodes {
		if open := f.inputsOf(node); open.lacked != 0 || len(f.demand.claims) > 0 {
			q.nodes = append(q.nodes, open)
		}
	}
	return q
}

// otherReplies returns the replies that still hold for nodes other than those asked about.
func (f *filter) otherReplies(asked []*cluster.Node) (kept []nodeResult) {
	for i := range f.answer.Nodes {
		reply := &f.answer.Nodes[i]
		_, again := slices.BinarySearchFunc(asked, reply.Name, func(n *cluster.Node, name string) int { return strings.Compare(n.Name, name) })
		node := f.cluster.Node(reply.Name)
		if again || node == nil || !f.holds(reply, node) {
			continue
		}
		earlier := result{reason: reply.Reason}
		if reply.Reply == eventlog.ReplyApproved {
			earlier.picks = string(f.answer.Allocations[reply.Allocation])
		}
		known := f.inputsOf(node)
		known.result = unique.Make(earlier)
		kept = append(kept, known)
	}
	return kept
}

func (q *question) answer() *eventlog.Answer {
	answer := &eventlog.Answer{Demand: q.stamp, Nodes: make([]eventlog.NodeAnswer, len(q.nodes))}
	allocations := map[unique.Handle[result]]int{}
	for i := range q.nodes {
		node := &q.nodes[i]
		answer.Slices = max(answer.Slices, node.newest)
		reply := &answer.Nodes[i]
		reply.Name = node.name
		found := node.result.Value()
		reply.Supply = node.stamp(found.picks != "")
		if found.picks == "" {
			reply.Reply = eventlog.ReplyUnresolvable
			reply.Reason = found.reason
			continue
		}
		reply.Reply = eventlog.ReplyApproved
		if i > 0 && q.nodes[i-1].result == node.result {
			reply.Allocation = answer.Nodes[i-1].Allocation // neighbours are mostly alike, and this saves the lookup
			continue
		}
		index, known := allocations[node.result]
		if !known {
			index = len(answer.Allocations)
			allocations[node.result] = index
			answer.Allocations = append(answer.Allocations, []byte(found.picks))
		}
		reply.Allocation = index
	}
	return answer
}
