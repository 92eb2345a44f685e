package projector

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Pod is a pod with what the scheduler has decided about it. The fold updates it in place, for as long as its UID lasts.
type Pod struct {
	*Object
	Value *corev1.Pod
	Spec  *Spec
	Group *Group // the one that it names, or nil

	Nominated string   // the node on which room is kept for it while it is pending
	Held      string   // the node on which room is held for it, without a nomination, while its gang waits
	Last      Attempt  // the last logged answer that was not a binding, while it stands
	Answers   []Answer // the replies of extenders and of the device allocator that its next decision may use
	// RefusedVictims are the pods that admission did not let it preempt, with the latest refusal last.
	RefusedVictims []eventlog.Ref

	Placement *Open // the decision that holds its room until it is seen bound
	Eviction  *Open // the decision that marks it as a victim until it is seen terminating
}

// Attempt is a decision that left a pod pending.
type Attempt struct {
	Seq     uint64
	Time    time.Time
	Message string // empty once a more important pod has taken its nomination
}

// Answer is a logged reply that no decision has used yet.
type Answer struct {
	Seq uint64
	*eventlog.Answer
}

// Finished reports whether the pod has run to its end, and so holds nothing.
func (p *Pod) Finished() bool {
	phase := p.Value.Status.Phase
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// Node returns the node that the pod counts against, or "".
func (p *Pod) Node() string {
	switch {
	case p.Finished():
		return ""
	case p.Placement != nil:
		return p.Placement.Node
	default:
		return p.Value.Spec.NodeName
	}
}

// Pending reports whether the pod still needs a node.
func (p *Pod) Pending() bool { return !p.Finished() && p.Node() == "" }

// Terminating reports whether the pod is being deleted, or is about to be as a victim.
func (p *Pod) Terminating() bool { return p.Value.DeletionTimestamp != nil || p.Eviction != nil }

// Preempted reports whether the pod is terminating because a scheduler preempted it.
func (p *Pod) Preempted() bool {
	return p.Eviction != nil || p.Terminating() && slices.ContainsFunc(p.Value.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// hasSchedulingState reports whether the pod has anything to store beside its object.
func (p *Pod) hasSchedulingState() bool {
	return p.Nominated != "" || p.Held != "" || p.Last.Seq != 0 || len(p.Answers) > 0 || len(p.RefusedVictims) > 0
}

func (p *Pod) clearSchedulingState() {
	p.Nominated = ""
	p.Held = ""
	p.Last = Attempt{}
	p.Answers = nil
	p.RefusedVictims = nil
}

// rememberRefusal makes a victim the last of RefusedVictims, and forgets the oldest if there are too many.
func (p *Pod) rememberRefusal(victim eventlog.Ref) {
	const most = 64
	others := slices.DeleteFunc(slices.Clone(p.RefusedVictims), func(ref eventlog.Ref) bool { return ref == victim })
	p.RefusedVictims = append(others[max(len(others)+1-most, 0):], victim)
}

func (p *Pod) codeSchedulingState(c *wire.Coder) {
	wire.String(c, &p.Nominated)
	wire.Uint(c, &p.Last.Seq)
	if p.Last.Seq != 0 {
		wire.Time(c, &p.Last.Time)
		wire.String(c, &p.Last.Message)
	}
	wire.List(c, &p.Answers, func(c *wire.Coder, a *Answer) {
		if c.Reading() {
			a.Answer = &eventlog.Answer{}
		}
		wire.Uint(c, &a.Seq)
		a.Code(c)
	})
	// The last two fields are left out when they are empty, so that the entries of format 1 keep their bytes.
	if len(p.RefusedVictims) > 0 || p.Held != "" || c.Reading() && len(c.Buffer()) > 0 {
		wire.List(c, &p.RefusedVictims, eventlog.CodeRef)
	}
	if p.Held != "" || c.Reading() && len(c.Buffer()) > 0 {
		wire.String(c, &p.Held)
	}
}
