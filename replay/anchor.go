package replay

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// Anchor is a bound pod's word on which decision bound it.
type Anchor struct {
	Pod        eventlog.Ref
	Node       string
	Created    time.Time
	Annotation string
}

// AnchorOf returns the anchor of a pod that has a node and a berth/decision annotation.
func AnchorOf(pod *corev1.Pod) (Anchor, bool) {
	annotation, ok := pod.Annotations[binder.DecisionAnnotation]
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	return Anchor{ref, pod.Spec.NodeName, pod.CreationTimestamp.Time, annotation}, ok && pod.Spec.NodeName != ""
}

// AnchorCounts says how many pods' annotations were checked.
type AnchorCounts struct {
	Matched int `json:"matched"`
	Outside int `json:"outside"` // their decisions lie outside what this log holds
	// Earlier counts those of Outside that another log bound, before this one began.
	Earlier int `json:"earlier"`
}

// anchors holds the cluster's annotations against a log as it is read.
//
// A log that was started afresh finds pods whose annotations name events of the log before it. They are told apart
// by evidence: they are on their nodes already in the first whole view of the cluster that the log holds. A later view
// excuses nothing, or a scheduler that went on from a cut log would hide the bindings that were cut off.
type anchors struct {
	bySeq    map[uint64][]Anchor // those not judged yet; 0 has those that do not parse
	startSeq uint64              // the event before the first that the log holds
	viewed   bool                // the first whole view has been read
	brokenAt time.Time           // pods from before a break may be anchored in the chain that was lost
	counts   AnchorCounts
}

func newAnchors(list []Anchor) anchors {
	a := anchors{bySeq: map[uint64][]Anchor{}}
	for _, anchor := range list {
		number, _, _ := strings.Cut(anchor.Annotation, ":")
		seq, _ := strconv.ParseUint(number, 10, 64)
		a.bySeq[seq] = append(a.bySeq[seq], anchor)
	}
	return a
}

// start takes the state that the log begins with. It is a whole view if it is a snapshot from after a Synced.
func (a *anchors) start(state *projector.State) {
	a.startSeq = state.Seq()
	if state.Synced() {
		a.takeFirstView(state)
	}
}

// takeFirstView settles the anchors whose decisions the log cannot hold.
func (a *anchors) takeFirstView(state *projector.State) {
	a.viewed = true
	// A shadow or a simulation binds nothing, so its log succeeds no scheduler's.
	epoch, _ := state.Epoch()
	live := epoch != nil && epoch.Mode == eventlog.ModeLive
	for seq, list := range a.bySeq {
		var unsettled []Anchor
		for _, anchor := range list {
			pod := anchor.podIn(state)
			switch {
			case seq == 0 || pod == nil:
				unsettled = append(unsettled, anchor)
			case seq <= a.startSeq:
				a.counts.Outside++
			case live && pod.Value.Spec.NodeName == anchor.Node:
				a.counts.Outside++
				a.counts.Earlier++
			default:
				unsettled = append(unsettled, anchor)
			}
		}
		a.bySeq[seq] = unsettled
	}
}

// podIn returns the anchor's pod, or nil if the state has none of its UID.
func (a *Anchor) podIn(state *projector.State) *projector.Pod {
	pod := state.Pod(a.Pod.Key)
	if pod == nil || pod.UID != a.Pod.UID {
		return nil
	}
	return pod
}

// check judges the anchors that name an event, given the state before it.
// No decision comes before the first view, so the anchors that name such an event are left to finish.
func (a *anchors) check(state *projector.State, e eventlog.Event, frame eventlog.Hash) error {
	if len(a.bySeq) == 0 {
		return nil
	}
	if !a.viewed {
		if e.Body.Type() == eventlog.TypeSynced {
			a.takeFirstView(state)
		}
		return nil
	}
	for _, anchor := range a.bySeq[e.Seq] {
		d, _ := e.Body.(*eventlog.Decision)
		var wrong string
		switch {
		case d == nil || d.Action != eventlog.ActionBind || d.Pod != anchor.Pod:
			wrong = noBinding
		case d.Node != anchor.Node:
			wrong = "which chose " + d.Node + ", and the pod is on " + anchor.Node
		case anchor.Annotation != fmt.Sprintf("%d:%s", e.Seq, frame):
			wrong = "with another frame hash than the log has"
		}
		switch {
		case wrong == "":
			a.counts.Matched++
		case anchor.Created.Before(a.brokenAt):
			a.counts.Outside++
		default:
			return anchor.contradicts(e.Seq, wrong)
		}
	}
	delete(a.bySeq, e.Seq)
	return nil
}

const noBinding = "which is no binding of that pod"

func (a *Anchor) contradicts(seq uint64, how string) *Problem {
	return problemAt(seq, "the pod %s is annotated with this event, %s", a.Pod.Key, how)
}

// finish judges the anchors that are left, given the state at the log's end.
func (a *anchors) finish(state *projector.State, excerpt bool) error {
	if !a.viewed {
		a.takeFirstView(state) // the log ends before its first Synced
	}
	for _, seq := range slices.Sorted(maps.Keys(a.bySeq)) {
		for _, anchor := range a.bySeq[seq] {
			if problem := a.judgeLeftover(state, seq, &anchor, excerpt); problem != nil {
				return problem
			}
			a.counts.Outside++
		}
	}
	return nil
}

// judgeLeftover returns nil if the log has a reason not to hold the anchor's decision.
func (a *anchors) judgeLeftover(state *projector.State, seq uint64, anchor *Anchor, excerpt bool) *Problem {
	switch {
	case seq == 0:
		return &Problem{Message: fmt.Sprintf("the pod %s has the annotation %q, which names no decision", anchor.Pod.Key, anchor.Annotation)}
	case anchor.Created.Before(a.brokenAt):
		return nil
	case seq > state.Seq() && excerpt:
		return nil
	case seq > state.Seq():
		return problemAt(seq, "the pod %s was bound by this event, and the log ends at %d", anchor.Pod.Key, state.Seq())
	case seq > a.startSeq:
		return anchor.contradicts(seq, noBinding)
	case anchor.podIn(state) != nil:
		return nil // the first view lacked the pod, and a restore of etcd has brought it back
	default:
		return anchor.contradicts(seq, "which retention has removed, but the log does not know that pod")
	}
}
