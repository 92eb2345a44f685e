package framework

import (
	"context"
	"math"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// FilterPlugin rules nodes out.
type FilterPlugin interface {
	PreFilter(Input) Filtering
}

// Filtering is a plugin's stand on one pod. The zero value has no objection to any node.
type Filtering struct {
	Filter Filter
	Key    string   // of a local plugin: filters with equal keys give equal codes
	Only   []string // if not nil, every node of another name is ruled out
	Reject string   // no node can do, whatever is preempted
	Err    error    // aborts the attempt

	// Quotation is the part of Reject that is a library's error text, if any. Verification does not compare it.
	Quotation string
}

// Code is a filter's verdict on a node. Its meaning beyond the sign is the
// filter's own: above zero preemption might help, below zero it cannot.
type Code int64

// The codes that the core knows.
const (
	Pass       Code = 0
	Abort      Code = math.MinInt64     // ends the attempt; Explain gives the error
	Unanswered Code = math.MinInt64 + 1 // an Asker has no reply for this node that still holds
)

// Filter judges nodes for one pod. It is also any of BulkFilter, VictimEstimator, Chooser, PostFilter and Asker.
type Filter interface {
	// Check may be given a cluster.NodeCopy.
	Check(*cluster.Node) Code
	// Reasons gives kube-scheduler's words. They go on the pod, so they never name another namespace's pod.
	Reasons(Code) []string
	// Explain gives the full story, for those who may read the log.
	Explain(*cluster.Node, Code) Detail
}

// BulkFilter is a Filter that can judge many real nodes in passes over dense arrays. It never aborts.
type BulkFilter interface {
	// Sift keeps, in place and in order, the slots of the nodes that Check passes.
	Sift(nodes cluster.Set) []int32
}

// VictimEstimator is a Filter that can tell how far a node is from passing.
type VictimEstimator interface {
	// FewestVictims is how many of these pods must go at the least, and never more than there are.
	FewestVictims(node *cluster.Node, among []*cluster.Pod) int
}

// Detail is a rejection with its numbers and culprits.
type Detail struct {
	Text string // "cpu: wants 2, 350m of 4 free"
	Fix  string // the smallest change that lifts it: "free 1650m cpu"
	// Lacks is the shortfall, if the rejection is one of amounts: "1650m cpu".
	Lacks string
	// Effort ranks near misses: 1 for one edit to the pod or the node, less for a share of one request.
	Effort float64
}

// Chooser adds to a binding what it picked on the chosen node: volumes or devices.
type Chooser interface {
	Choose(*cluster.Node, *eventlog.Decision)
}

// PostFilter runs before preemption when no node is feasible. It is given the
// codes with which it rejected nodes, may add to the decision, and returns its part of the message.
type PostFilter interface {
	PostFilter(codes []Code, decision *eventlog.Decision) string
}

// Asker needs work done off the writer's goroutine, whose result is logged.
type Asker interface {
	// Ask is given nodes sorted by name. What it returns runs on another
	// goroutine, so it may hold objects, which never change, but not the cluster or its nodes.
	Ask([]*cluster.Node) func(context.Context) *eventlog.Answer
}
