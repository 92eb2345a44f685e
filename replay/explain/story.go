package explain

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// Request says what to explain.
type Request struct {
	// Target is a pod's name, namespace/name or UID, an event's sequence number,
	// a berth/decision annotation, an owner such as deploy/checkout, or podgroup/train. Names may hold * and ?.
	Target    string
	Namespace string          // empty: any
	Labels    filter.Selector // if set, Target may be empty
	At        uint64          // tell the story as it stood just after this event; 0 is the log's end
	Node      string          // also answer "why not there?"
	Now       time.Time       // the time asked about, if it is after the last event; it decides which terminating pods are overdue
}

// Story is what became of one pod. A later pod of the same name has another UID, and another story.
type Story struct {
	// Answer is the story in a few sentences.
	Answer []string `json:"answer"`
	WhyNot string   `json:"whyNot,omitempty"` // about Request.Node
	Fate   Fate     `json:"fate"`
	// Workload is set if the request named a controller. Answer then begins with its answer.
	Workload *Workload `json:"workload,omitempty"`
	// Gang is set if the pod is placed with a group. Its answer, if it has one, comes after the workload's.
	Gang *Gang `json:"gang,omitempty"`
	// Advice is what would place a pod that fits nowhere, and NodeAdvice what would let it fit on Request.Node.
	Advice     []advice.Advice `json:"advice,omitempty"`
	NodeAdvice []advice.Advice `json:"nodeAdvice,omitempty"`

	UID      types.UID `json:"uid"`
	Owner    string    `json:"owner,omitempty"`
	Priority int32     `json:"priority"`
	Requests string    `json:"requests"`
	// OnNode is the node that the pod has, or had last. NominatedTo is the one on which room is kept for it while it is pending.
	OnNode      string `json:"onNode,omitempty"`
	NominatedTo string `json:"nominatedTo,omitempty"`

	// Attempt is the decision that was asked about, or else the pod's last.
	Attempt
	// Preemption is the decision that evicted the pod or, failing that, the one that made room for it.
	Preemption *Attempt `json:"preemption,omitempty"`
	// Today is the pod tried once more, on the state at At.
	Today *Attempt `json:"today,omitempty"`

	Life []Step `json:"life"`
	// Others are the other pods that had this name or this owner, the latest first.
	Others     []Other       `json:"others,omitempty"`
	MoreOthers int           `json:"moreOthers,omitempty"` // how many Others leaves out
	At         *store.Moment `json:"at,omitempty"`         // nil if the source has no history

	// Evidence is the one of the three attempts that Answer rests on, or nil.
	Evidence *Attempt `json:"-"`
	Facts    Facts    `json:"-"`
}

// Attempt is one try at placing a pod, with the result on every node.
type Attempt struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	Check    Check     `json:"check"`
	// Release is the Kubernetes release by whose rules the attempt was made again, if it was.
	Release string `json:"release,omitempty"`
	// Trouble says why Check is Failed.
	Trouble string `json:"trouble,omitempty"`
	// Recomputed is what the rules give, if Check is Differs. Nodes go with it.
	Recomputed *eventlog.Decision `json:"recomputed,omitempty"`
	// Verdict is set if another scheduler bound the pod, so that the rest is a reconstruction.
	Verdict *eventlog.Verdict `json:"verdict,omitempty"`
	*simulate.Placement

	decision     *eventlog.Decision // the one that Nodes go with
	byNomination bool
	run          *projector.Run    // the recorded run that the decision is part of, if any
	scratch      *simulate.Scratch // the state on which it was made; nil until that is needed, for a recorded one
}

// Recomputation goes with an attempt that is not in the log.
const Recomputation = "This is a recomputation, and no decision that Berth made."

// Choice says in a few words what the node of the story's Evidence is to the pod. Only a node on which Berth placed it is "chosen".
func (s *Story) Choice() string {
	switch a := s.Evidence; {
	case a == nil || a.Node == "":
		return ""
	case a.Verdict != nil:
		return "another scheduler's choice"
	case a.Check == Unrecorded || a == s.Today:
		return "would choose"
	case a.Pod == s.Pod && a.Node != s.OnNode:
		return "never bound here"
	}
	return "chosen"
}

// Check says how a recomputed attempt compares with the record.
type Check string

// The results of a check.
const (
	Matched    Check = "matched"
	Differs    Check = "differs"
	Failed     Check = "failed"     // only the recorded facts are known
	Unrecorded Check = "unrecorded" // no such attempt is in the log: it was made for this story
)

// Fate is how a pod stands, or how it ended.
type Fate string

// The fates.
const (
	Uncreated Fate = "uncreated" // the story is of a workload that never had a pod
	Untried   Fate = "untried"
	Gated     Fate = "gated"
	Foreign   Fate = "foreign" // it waits for another scheduler
	Pending   Fate = "pending"
	Binding   Fate = "binding" // a node is chosen, and the pod is not seen there yet
	Bound     Fate = "bound"
	Finished  Fate = "finished"
	Preempted Fate = "preempted"
	Drained   Fate = "drained" // evicted from a cordoned node
	Evicted   Fate = "evicted"
	Deleted   Fate = "deleted"
)

func (f Fate) waiting() bool { return f == Untried || f == Gated || f == Foreign || f == Pending }

func (f Fate) ended() bool { return !f.waiting() && f != Binding && f != Bound }

// Step is one moment of a pod's life.
type Step struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	What     string    `json:"what"` // one word, such as created, rejected or bound
	Text     string    `json:"text"`
	Node     string    `json:"node,omitempty"`
	// Pods are the victims of the pod's preemption, or the pod that preempted it.
	Pods []eventlog.Ref `json:"pods,omitempty"`
	// Woken says why the pod was tried, and WokenBy is the event behind that.
	Woken   string `json:"woken,omitempty"`
	WokenBy uint64 `json:"wokenBy,omitempty"`
}

// Other is another pod that the request could have meant.
type Other struct {
	eventlog.Ref
	Fate     Fate      `json:"fate"`
	Node     string    `json:"node,omitempty"`
	Sequence uint64    `json:"sequence"` // the event that gave it that fate
	Time     time.Time `json:"time"`
	Created  time.Time `json:"-"`
}
