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

// Anchor is a bound pod's annotation, which names the decision that bound it and the hash of that decision's frame.
type Anchor struct {
	Pod        eventlog.Ref
	Node       string
	Created    time.Time
	Annotation string
}

// AnchorOf returns the anchor of a pod that has a node and a berth/decision annotation.
func AnchorOf(pod *corev1.Pod) (Anchor, bool) {
	annotation, ok := pod.Annotations[binder.DecisionAnnotation]
	ref := eventlog.RefOf(pod)
	anchor := Anchor{Pod: ref, Node: pod.Spec.NodeName, Created: pod.CreationTimestamp.Time, Annotation: annotation}
	return anchor, ok && anchor.Node != ""
}

// AnchorCounts says how many pods' annotations were checked.
type AnchorCounts struct {
	Matched int `json:"matched"`
	Outside int `json:"outside"` // Their decisions lie outside what this log holds.
	// Earlier counts those of Outside that another log bound, before this one began.
	Earlier int `json:"earlier"`
}

// anchors holds the cluster's annotations against a log as it is read.
//
// A log that was started afresh finds pods whose annotations name events of the log before it. They are told apart
// by evidence: they are on their nodes already in the first whole view of the cluster that the log holds. A later view
// excuses nothing, or a scheduler that went on from a cut log would hide the bindings that were cut off.
//
// Nothing here changes after the first view, so all sections may read it.
type anchors struct {
	bySeq    map[uint64][]Anchor // By the event that they name. Those that do not parse are under 0.
	startSeq uint64              // The event before the first that the log holds.
	viewed   bool                // The first whole view has been read, or there is no anchor that needs it.
	viewSeq  uint64              // The events after this one are compared with the anchors that name them.
	counts   AnchorCounts        // Of those that the first view settled.
}

func newAnchors(list []Anchor) anchors {
	a := anchors{bySeq: map[uint64][]Anchor{}, viewed: len(list) == 0}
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
	a.viewSeq = state.Seq()
	// A shadow or a simulation binds nothing, so its log succeeds no scheduler's.
	live := state.Mode() == eventlog.ModeLive
	for seq, list := range a.bySeq {
		var unsettled []Anchor
		for _, anchor := range list {
			pod := state.PodOf(anchor.Pod)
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

// checkAnchors compares an event that is about to be folded with the anchors that name it.
// No decision comes before the first view, so the anchors that name such an event are left to finish.
func (s *sectionVerifier) checkAnchors(e eventlog.Event, frame eventlog.Hash) error {
	a := &s.verifier.anchors
	if !a.viewed {
		if e.Body.Type() == eventlog.TypeSynced {
			a.takeFirstView(s.core.State())
			a.viewSeq = e.Seq
		}
		return nil
	}
	for _, anchor := range a.bySeq[e.Seq] {
		mismatch := anchor.mismatch(e, frame)
		if mismatch == "" {
			s.matched++
			continue
		}
		seq := e.Seq
		err := s.checkInOrder(func(h *history) error {
			if !anchor.Created.Before(h.brokenAt) {
				return anchor.contradicts(seq, mismatch)
			}
			h.anchorCounts.Outside++
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mismatch says how the event that an anchor names differs from it, or returns "".
func (a *Anchor) mismatch(e eventlog.Event, frame eventlog.Hash) string {
	decision, _ := e.Body.(*eventlog.Decision)
	switch {
	case decision == nil || decision.Action != eventlog.ActionBind || decision.Pod != a.Pod:
		return noBinding
	case decision.Node != a.Node:
		return "which chose " + decision.Node + ", and the pod is on " + a.Node
	case a.Annotation != fmt.Sprintf("%d:%s", e.Seq, frame):
		return "with another frame hash than the log has"
	default:
		return ""
	}
}

const noBinding = "which is no binding of that pod"

func (a *Anchor) contradicts(seq uint64, how string) *Problem {
	return problemAt(seq, "the pod %s is annotated with this event, %s", a.Pod.Key, how)
}

// finish checks the anchors that were compared with no event, given the state at the log's end. It sets the counts of the result.
func (a *anchors) finish(state *projector.State, h *history, excerpt bool) error {
	if !a.viewed {
		// The log ends before its first Synced.
		a.takeFirstView(state)
	}
	h.Anchors = &AnchorCounts{Matched: h.anchorCounts.Matched, Outside: h.anchorCounts.Outside + a.counts.Outside, Earlier: a.counts.Earlier}
	for _, seq := range slices.Sorted(maps.Keys(a.bySeq)) {
		if a.viewSeq < seq && seq <= state.Seq() {
			continue
		}
		for _, anchor := range a.bySeq[seq] {
			if err := a.checkLeftover(state, seq, &anchor, h.brokenAt, excerpt); err != nil {
				return err
			}
			h.Anchors.Outside++
		}
	}
	return nil
}

// checkLeftover returns nil if the log has a reason not to hold the anchor's decision.
func (a *anchors) checkLeftover(state *projector.State, seq uint64, anchor *Anchor, brokenAt time.Time, excerpt bool) error {
	switch {
	case seq == 0:
		return &Problem{Message: fmt.Sprintf("the pod %s has the annotation %q, which names no decision", anchor.Pod.Key, anchor.Annotation)}
	case anchor.Created.Before(brokenAt):
		return nil
	case seq > state.Seq() && excerpt:
		return nil
	case seq > state.Seq():
		return problemAt(seq, "the pod %s was bound by this event, and the log ends at %d", anchor.Pod.Key, state.Seq())
	case seq > a.startSeq:
		return anchor.contradicts(seq, noBinding)
	case state.PodOf(anchor.Pod) != nil:
		// The first view lacked the pod, and a restore of etcd has brought it back.
		return nil
	default:
		return anchor.contradicts(seq, "which retention has removed, but the log does not know that pod")
	}
}
