package incident

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// nodeHistory follows one node's name through a walk.
type nodeHistory struct {
	name    string
	partial bool // the walk begins after the log does
	finder  evictionFinder

	life, moves []NodeEvent
	last        *corev1.Node // its newest version, even if it is gone
	// entered is when it came into its present state. It is zero if that was before the log, or in a gap.
	entered store.Moment
	// passedOver counts the bindings to other nodes since then, or since it last got a pod. lastPassed is the latest.
	passedOver int
	lastPassed uint64
}

func (h *nodeHistory) begin(state *projector.State) {
	h.finder.begin(state)
	h.life = []NodeEvent{}
	h.moves = []NodeEvent{}
	h.last = state.Node(h.name)
	if h.last != nil && !h.partial {
		h.life = append(h.life, foundEvent(store.MomentOfState(state), h.last))
	}
}

func foundEvent(at store.Moment, node *corev1.Node) NodeEvent {
	return NodeEvent{Moment: at, What: "found", Text: "it is older than the log, and was " + string(stateOf(node))}
}

func (h *nodeHistory) visit(s *step) bool {
	var replaced *Eviction
	if s.podBound() {
		replaced = h.finder.replacements.unbound[s.pod.UID]
	}
	eviction := h.finder.see(s)
	switch {
	case s.observed != nil && s.observed.Kind == eventlog.KindNode && s.observed.Name == h.name:
		h.seeNode(s)
	case s.podBound() && s.pod.Value.Spec.NodeName != h.name:
		h.seeOtherBinding(s)
	case s.podBound(), s.podCreated() && s.pod.Value.Spec.NodeName == h.name:
		h.move(s, "came", whyCame(s, replaced), nil)
		if !staysWithNode(s.pod.Value) {
			h.passedOver = 0
		}
	case s.podEnded() && s.oldPod.Node() == h.name:
		h.move(s, "left", whyLeft(s, eviction), eviction)
	}
	return true
}

func (h *nodeHistory) seeNode(s *step) {
	before := projector.As[*corev1.Node](s.old)
	after := projector.As[*corev1.Node](s.object)
	if after != nil {
		h.last = after
	}
	if s.listing && before == nil {
		h.life = append(h.life, foundEvent(s.moment(), after))
		return
	}
	if stateOf(before) != stateOf(after) {
		h.passedOver = 0
		h.entered = s.moment()
		if s.late() {
			h.entered = store.Moment{}
		}
	}
	e := NodeEvent{Moment: s.moment(), What: s.observed.Op.String()}
	if before != nil && after != nil {
		changes := journal.Changes(before, after)
		e.Text = strings.Join(changes, ", ")
		e.Author = s.author(changes)
		if e.Text == "" {
			return // such as a new image
		}
	} else if after != nil {
		e.Text = "it was " + string(stateOf(after))
	}
	h.life = append(h.life, s.dated(e))
}

// author names who changed an object. A starting scheduler cannot tell.
func (s *step) author(changes []string) string {
	if s.late() {
		return ""
	}
	return journal.Author(journal.ManagerOfChange(s.oldEpoch.Rules, s.old.Manager, s.observed), changes)
}

// dated says so if an event's time is only when a starting scheduler found it.
func (s *step) dated(e NodeEvent) NodeEvent {
	if s.late() {
		e.Text = strings.TrimSpace(e.Text + " (found after a gap in the record)")
	}
	return e
}

func (h *nodeHistory) seeOtherBinding(s *step) {
	if staysWithNode(s.pod.Value) {
		return
	}
	h.passedOver++
	h.lastPassed = s.Seq
}

func (h *nodeHistory) move(s *step, what, why string, eviction *Eviction) {
	h.moves = append(h.moves, s.dated(NodeEvent{Moment: s.moment(), What: what, Pod: s.observed.String(), UID: s.observed.UID, Text: why, Eviction: eviction}))
}

func whyCame(s *step, replaced *Eviction) string {
	var why string
	switch {
	case s.oldPod == nil && s.late():
		why = "it was bound already"
	case s.oldPod == nil:
		why = "it was created with the node's name, so no scheduler chose"
	case s.oldPod.Placement == nil || s.oldPod.Placement.Node != s.pod.Value.Spec.NodeName:
		why = "bound by no decision in this log"
	case manifest.PinnedNode(s.pod.Value) != "":
		why = fmt.Sprintf("pinned to this node; decision %d", s.oldPod.Placement.Seq)
	case s.oldPod.Nominated == s.oldPod.Placement.Node:
		why = fmt.Sprintf("room was kept for it after a preemption; decision %d", s.oldPod.Placement.Seq)
	default:
		why = fmt.Sprintf("chosen by decision %d", s.oldPod.Placement.Seq)
	}
	if replaced != nil {
		why += fmt.Sprintf("; it replaces %s from %s", replaced.Pod, replaced.Node)
	}
	return why
}

func whyLeft(s *step, eviction *Eviction) string {
	switch {
	case eviction != nil:
		return eviction.How()
	case s.pod != nil && s.pod.Value.DeletionTimestamp == nil:
		return "finished: " + string(s.pod.Value.Status.Phase)
	default:
		return "deleted"
	}
}

// finish adds what became of each victim.
func (h *nodeHistory) finish(state *projector.State) {
	for i := range h.moves {
		move := &h.moves[i]
		if move.Eviction != nil {
			move.Eviction.Terminating = move.Eviction.isTerminatingIn(state)
			move.Text += "; replacement: " + move.Eviction.Sequel()
		}
	}
}
