package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// FileName is the file in a plan's data directory that holds its JSON.
const FileName = "plan.json"

// Plan is the answer to one question. Pods have the names that they had before it, since a controller names a replacement at random.
type Plan struct {
	Question string `json:"question"` // drain, lose, headroom, add or remove
	OK       bool   `json:"ok"`
	Answer   string `json:"answer"`
	// TimedOut says that the search was cut short, so that this is the best so far.
	TimedOut bool `json:"timedOut"`
	// Incomplete says that the answer would be yes, but that the input makes pods which could not be counted.
	Incomplete bool   `json:"incomplete,omitempty"`
	Steps      []Step `json:"steps"`
	// Placements gives the node on which each moved or new pod ends.
	Placements map[string]string `json:"placements"`
	Moves      []Move            `json:"moves"`
	Stranded   []Stranded        `json:"stranded"`
	// Deleted are the pods with no controller that may be evicted all the same. They do not come back.
	Deleted     []string  `json:"deleted,omitempty"`
	Blockers    []Blocker `json:"blockers"`
	Limit       Limit     `json:"limit"`
	Assumptions []string  `json:"assumptions"`

	Batches  []Batch   `json:"batches,omitempty"`
	Losses   []Loss    `json:"losses,omitempty"`
	Moments  []Moment  `json:"moments,omitempty"`
	Headroom *Headroom `json:"headroom,omitempty"`
	Add      *Addition `json:"add,omitempty"`
	Remove   *Removal  `json:"remove,omitempty"`

	Nodes []Node `json:"nodes"`
	// Begins is set by Record to the last event before the first step. The pods that were pending have been tried by then.
	Begins uint64 `json:"begins,omitempty"`

	script func(*player) // plays the proof
}

// Action is what a step does.
type Action string

// The actions.
const (
	ActionAdd      Action = "add"
	ActionApply    Action = "apply"
	ActionScale    Action = "scale" // up, or down by all the replicas that are pending
	ActionCordon   Action = "cordon"
	ActionUncordon Action = "uncordon"
	ActionEvict    Action = "evict"
	ActionDelete   Action = "delete"
	ActionLose     Action = "lose"
	// ActionWait lets the scheduler place what it can. Evicting a pod from a node implies one.
	ActionWait Action = "wait"
)

// Step is one thing for the operator to do.
type Step struct {
	Action   Action            `json:"action"`
	Node     string            `json:"node,omitempty"`
	Shape    string            `json:"shape,omitempty"`
	Pod      string            `json:"pod,omitempty"`
	Workload simulate.Workload `json:"workload,omitzero"`
	// To is the node on which an evicted pod's replacement lands.
	To string `json:"to,omitempty"`
	// Replicas is how many pods a workload is to have after it is applied or scaled.
	Replicas *int `json:"replicas,omitempty"`
	// Batch numbers, from 1, the nodes that a drain empties together.
	Batch int `json:"batch,omitempty"`

	origin  eventlog.Key // of the evicted pod
	evicted eventlog.Ref
	steers  bool // it cordons a node only to keep pods off it for a while
	shape   *Shape
	created []*corev1.Pod  // by scaling up, or by applying a pod with no controller
	deleted []eventlog.Ref // by scaling down
}

// Move is a pod that was taken from a node. One that moves twice has two.
type Move struct {
	Pod       string            `json:"pod"`
	Workload  simulate.Workload `json:"workload"`
	From      string            `json:"from"`
	To        string            `json:"to"` // empty if it is stranded or deleted
	Cause     simulate.Cause    `json:"cause"`
	Preemptor string            `json:"preemptor,omitempty"`
	// Replacement is the new pod's name in the plan's log.
	Replacement string `json:"replacement,omitempty"`
}

// The causes that a plan adds to the model's.
const (
	BlockedByNoRoom          simulate.BlockedBy = "noRoom"
	BlockedByLocalVolume     simulate.BlockedBy = "localVolume"
	BlockedByNotReplaced     simulate.BlockedBy = "notReplaced"
	BlockedByAnnotation      simulate.BlockedBy = "doNotEvict"
	BlockedByToleratedCordon simulate.BlockedBy = "toleratesCordon"
	BlockedByControlPlane    simulate.BlockedBy = "controlPlane"
	BlockedByTimeout         simulate.BlockedBy = "timeout"
)

// Stranded is a pod that ends without a node.
type Stranded struct {
	Pod         string             `json:"pod"`
	Workload    simulate.Workload  `json:"workload"`
	From        string             `json:"from,omitempty"`
	Cause       simulate.BlockedBy `json:"cause"`
	Reason      string             `json:"reason"`
	NearestMiss *Miss              `json:"nearestMiss,omitempty"`
	// Replacement is the pending pod's name in the plan's log, if it has another there.
	Replacement string `json:"replacement,omitempty"`
}

// Miss is a node that refuses a pod.
type Miss struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// Blocker is what keeps a node from going.
type Blocker struct {
	Node    string             `json:"node"`
	Pod     string             `json:"pod,omitempty"`
	Cause   simulate.BlockedBy `json:"cause"`
	Budgets []string           `json:"budgets,omitempty"`
	Message string             `json:"message"`
}

// Limit says how far any plan could go.
type Limit struct {
	// Bound is the most that can be removed or can fit, or the least that must be added. Other questions have none.
	Bound *float64 `json:"bound,omitempty"`
	Unit  string   `json:"unit,omitempty"`
	// Resource is what runs out first: a resource's name, or else a plugin's.
	Resource string `json:"resource,omitempty"`
	Text     string `json:"text,omitempty"`
}

// Fate is what a plan does to a node.
type Fate string

// The fates.
const (
	FateStays   Fate = "stays"
	FateAdded   Fate = "added"
	FateDrained Fate = "drained"
	FateBlocked Fate = "blocked"
	FateRemoved Fate = "removed"
	FateLost    Fate = "lost"
)

// Node is one node's load before and after the plan. A load is nil while the node does not exist or is lost.
type Node struct {
	Name   string             `json:"name"`
	Zone   string             `json:"zone,omitempty"`
	Fate   Fate               `json:"fate"`
	Before *scheduler.NodeUse `json:"before"`
	After  *scheduler.NodeUse `json:"after"`
}

// Options are common to all questions.
type Options struct {
	Core scheduler.Options
	// Now is the moment of the cluster, for annotations that expire.
	Now time.Time
	// Deadline, if set, ends a search. The proof is played all the same.
	Deadline time.Time
	// Progress, if set, is told how far a search is, by one goroutine at a time.
	Progress func(done, total uint64)
}

// AllowFor takes back a yes if the input makes pods that could not be counted.
func (plan *Plan) AllowFor(missing []manifest.MissingPods) {
	if plan.OK && slices.ContainsFunc(missing, func(m manifest.MissingPods) bool { return !m.Idle }) {
		plan.OK = false
		plan.Incomplete = true
		plan.Answer = "Cannot tell, since some pods are missing. Without them the answer is this. " + plan.Answer
	}
}

// Undecided reports whether the plan is not OK only because the time ran out.
func (plan *Plan) Undecided() bool {
	knownToFail := plan.Question == "drain" || plan.Question == "lose" && plan.failingLosses() > 0
	return plan.TimedOut && !plan.OK && !knownToFail
}
