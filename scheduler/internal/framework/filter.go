package framework

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// FilterPlugin is a plugin that rules nodes out.
type FilterPlugin interface {
	// PreFilter prepares the plugin for one pod.
	PreFilter(Input) Filtering
}

// Filtering is the result of PreFilter. The zero value is kube-scheduler's Skip: the plugin passes every node.
type Filtering struct {
	// Filter is asked about each node.
	Filter Filter
	// Key is for local plugins. Two of a plugin's filters that have the same key must give every node the same code.
	Key string
	// Only, if not nil, names the only nodes that may be feasible.
	Only []string
	// Within, if not nil, has the slots of a few nodes, each once, outside which a BulkFilter passes none. It only
	// saves work: unlike with Only, the pod's message still gives the filters' own reasons for the other nodes.
	Within []int32
	// Reject, if set, is the reason why no node will do, whatever is preempted.
	Reject string
	// Quotation is the part of Reject that is a library's error text, if any. Verification does not compare it.
	Quotation string
	// Err ends the attempt with an error, and the pod is tried again after a backoff.
	Err error
}

// Code is a filter's answer for one node. It is a number, so that rejecting thousands of nodes builds no strings.
//
// Above zero it is kube-scheduler's Unschedulable, which preemption might resolve. Below zero it is
// UnschedulableAndUnresolvable. The filter chooses the value, which only its own Reasons and Explain read.
type Code int64

// The codes that mean something to the core.
const (
	Pass       Code = 0
	Abort      Code = math.MinInt64     // ends the attempt with the error that Explain gives; not for local filters
	Unanswered Code = math.MinInt64 + 1 // an Asker has no reply for this node that still holds
)

// Resolvable reports whether the code is a rejection that evicting pods from the node might lift.
func (c Code) Resolvable() bool { return c > 0 }

// Filter checks nodes for one pod. It may also be a [BulkFilter], a [BoundedFilter], [Pooled], a [VictimEstimator], a [Chooser], a [PostFilter] or an [Asker].
type Filter interface {
	// Check returns Pass, or why the pod may not run on the node. The node may be a cluster.NodeCopy,
	// without the victims of a preemption or with nominated pods added. So Check must read
	// the pods from the node that it is given, and not from the cluster's node of that name.
	Check(*cluster.Node) Code
	// Reasons returns kube-scheduler's words for a code. They go on the pod, so they must never name another namespace's pod.
	Reasons(Code) []string
	// Explain returns the details for `berth explain`. Only those who may read the log see them, so they may name any object.
	Explain(*cluster.Node, Code) Detail
}

// Detail describes one rejection of one node.
type Detail struct {
	Text  string // what is wrong: "cpu: wants 2, 350m of 4 free"
	Fix   string // a hint, never tried, at what lifts this one rejection: "free 1650m cpu"
	Lacks string // the shortfall, if the rejection is about an amount: "1650m cpu"
	// Effort orders the nodes that nearly fit. It is 1 for one edit to the pod or the node, and less for a share of one request.
	Effort float64
	Cause  Cause
}

// Cause is a rejection as data, from which advice is made. A plugin fills in what applies to it.
type Cause struct {
	Distance Distance
	Pods     []eventlog.Key                // the pods that are in the way
	Missing  map[corev1.ResourceName]int64 // what the node lacks, with cpu in millicores
	Taints   []corev1.Taint                // those that the pod does not tolerate
	// TopologyKey names a spread constraint. Skew is what the pod would bring it to, or 0 if the node lacks the label.
	TopologyKey string
	Skew        int32
}

// Distance says how far a node is from those that a pod is meant for. It is a set of bits, and a higher one is farther.
type Distance uint8

// The bits of a Distance.
const (
	OutOfService Distance = 1 << iota // the node is down, cordoned, or on its way in or out
	Dedicated                         // a taint keeps the node for other pods
	NotSelected                       // the pod asks for other nodes
)

// BulkFilter is a Filter that can check many nodes at once, in passes over the cluster's arrays. It promises never to abort.
type BulkFilter interface {
	// Sift keeps, in place and in order, the slots of the nodes that Check would pass. It is never given a copy of a node.
	Sift(nodes cluster.Set) []int32
}

// KeyedFilter is a BulkFilter of a plugin that is not local, whose rejections hold for later pods too.
type KeyedFilter interface {
	BulkFilter
	// RejectionKey returns a key, or "" if there is none. If a filter rejects a node, then so must each of the plugin's
	// later filters with the same key, until that node or its pods change. No such promise is made for a node that passes.
	RejectionKey() string
}

// BoundedFilter is a local Filter that can judge a whole band of similar nodes.
type BoundedFilter interface {
	// Passing says which of the band's nodes Check would pass. SomeNodes is never wrong, and only costs time.
	Passing(*cluster.Band) Passing
}

// Passing says which of some nodes pass a filter. For two filters together it is the lesser of their values.
type Passing uint8

// The values of Passing.
const (
	NoNode    Passing = iota
	SomeNodes         // or none, or all
	AllNodes
)

// Pooled is a BulkFilter or a Scorer, of a plugin that is not local, that treats most nodes of a cluster.Pool alike.
type Pooled interface {
	// AppendExceptions appends the slots of the nodes that may get another code or score than the rest
	// of their pool, such as the hosts of the pod's app. It returns false if it cannot list those.
	AppendExceptions(c *cluster.Cluster, slots []int32) ([]int32, bool)
}

// VictimEstimator is a local Filter that lets preemption skip the nodes that would need too many victims.
type VictimEstimator interface {
	// FewestVictims returns a lower bound on how many of these pods must go before the node passes. It is at most len(among).
	FewestVictims(node *cluster.Node, among []*cluster.Pod) int
}

// CountingFilter is a local Filter that lets the search for a gang rule out a set of nodes without a trial.
type CountingFilter interface {
	// Copies returns a number of pods like this one, beyond which the node passes no more.
	Copies(*cluster.Node) int
}

// Chooser is a Filter, not a local one, that picks something for the pod besides the node, such as volumes or devices.
type Chooser interface {
	// Choose adds its picks for the winning node to the decision.
	Choose(*cluster.Node, *eventlog.Decision)
}

// PostFilter is a Filter that acts when no node is feasible, before preemption does.
type PostFilter interface {
	// PostFilter is given the codes with which this filter rejected nodes. It may add to the decision, and returns its part of the message.
	PostFilter(codes []Code, decision *eventlog.Decision) string
}

// Asker is a Filter that needs work which is too slow for the writer's goroutine. Its Check returns Unanswered, and if no
// other node is feasible, Ask is called. The result is logged, and the attempt is run again with it in Input.Devices.
type Asker interface {
	// Ask is given the unanswered nodes, sorted by name. The function that it returns runs on another
	// goroutine. It may keep API objects, which never change, but not the cluster or its nodes.
	// With dryRun, the nodes would need victims, so an error on one need not end the attempt.
	Ask(nodes []*cluster.Node, dryRun bool) func(context.Context) *eventlog.Answer
}

// GroupAsker is an Asker that can get the replies for the members of a gang before any of them is placed.
type GroupAsker interface {
	// NeedsAnswer reports whether none of Input.GroupDevices is about this pod's needs.
	NeedsAnswer() bool
	// AskForGroup is like Ask, for up to so many pods like this one on each node.
	AskForGroup(nodes []*cluster.Node, members int) func(context.Context) *eventlog.Answer
}
