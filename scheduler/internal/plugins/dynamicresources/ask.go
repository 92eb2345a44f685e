package dynamicresources

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
)

// question is all that the allocator needs, apart from the cluster.
type question struct {
	demand *demand
	memory *memory
	nodes  []inquiry // by name
}

type inquiry struct {
	*offer
	used    string // as appendUsed gives it
	supply  uint32
	verdict verdict
	settled bool
}

// verdict is the allocator's reply for one node.
type verdict struct {
	picks  string // encoded; empty if the claims cannot be allocated
	reason string
}

// Ask also carries over the replies that still hold, since an Answer replaces the one before it.
func (f *filter) Ask(nodes []*cluster.Node) func(context.Context) *eventlog.Answer {
	q := &question{demand: f.demand, memory: memoryOf(f.cluster), nodes: make([]inquiry, 0, len(nodes))}
	for _, node := range nodes {
		q.nodes = append(q.nodes, f.inquire(node))
	}
	if f.answer != nil {
		q.nodes = append(q.nodes, f.standing(nodes)...)
		slices.SortFunc(q.nodes, func(a, b inquiry) int { return strings.Compare(a.node.Name, b.node.Name) })
	}
	allocator := f.allocator
	return func(ctx context.Context) *eventlog.Answer {
		if err := allocator.settle(ctx, q); err != nil {
			return &eventlog.Answer{Demand: q.demand.stamp(), Error: err.Error()}
		}
		return q.answer()
	}
}

func (f *filter) inquire(node *cluster.Node) inquiry {
	o := f.catalog.offer(node)
	f.scratch = f.inventory.appendUsed(f.scratch[:0], o)
	return inquiry{offer: o, used: string(f.scratch), supply: supply(o, f.scratch)}
}

// standing returns the replies that still hold for nodes other than those asked.
func (f *filter) standing(asked []*cluster.Node) (kept []inquiry) {
	for i := range f.answer.Nodes {
		reply := &f.answer.Nodes[i]
		_, again := slices.BinarySearchFunc(asked, reply.Name, func(n *cluster.Node, name string) int { return strings.Compare(n.Name, name) })
		node := f.cluster.Node(reply.Name)
		if again || node == nil || !f.holds(reply, f.catalog.offer(node)) {
			continue
		}
		in := inquiry{offer: f.catalog.offer(node), supply: reply.Supply, verdict: verdict{reason: reply.Reason}, settled: true}
		if reply.Reply == eventlog.ReplyApproved {
			in.verdict.picks = string(f.answer.Allocations[reply.Allocation])
		}
		kept = append(kept, in)
	}
	return kept
}

func (q *question) answer() *eventlog.Answer {
	answer := &eventlog.Answer{Demand: q.demand.stamp(), Nodes: make([]eventlog.NodeAnswer, len(q.nodes))}
	indexes := map[string]int{}
	for i, in := range q.nodes {
		answer.Slices = max(answer.Slices, in.newest)
		if in.verdict.picks == "" {
			answer.Nodes[i] = eventlog.NodeAnswer{Name: in.node.Name, Reply: eventlog.ReplyUnresolvable, Reason: in.verdict.reason, Supply: in.supply}
			continue
		}
		index, known := indexes[in.verdict.picks]
		if !known {
			index = len(answer.Allocations)
			indexes[in.verdict.picks], answer.Allocations = index, append(answer.Allocations, []byte(in.verdict.picks))
		}
		answer.Nodes[i] = eventlog.NodeAnswer{Name: in.node.Name, Reply: eventlog.ReplyApproved, Allocation: index}
	}
	return answer
}

// memoryLimit is enough for a few templates on each of several thousand nodes.
const memoryLimit = 1 << 14

// memory keeps verdicts under all their inputs, so none is ever out of date. Questions share it.
type memory struct {
	mutex    sync.Mutex
	verdicts *memo.Map[inputs, verdict]
}

type inputs struct {
	demand, offer [sha256.Size]byte
	used          string
}

func memoryOf(c *cluster.Cluster) *memory {
	return cluster.Derive(c, "", func() *memory { return &memory{verdicts: memo.New[inputs, verdict](memoryLimit)} })
}

func (m *memory) get(key inputs) (verdict, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.verdicts.Get(key)
}

func (m *memory) put(key inputs, v verdict) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.verdicts.Put(key, v)
}
