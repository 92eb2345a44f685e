package web

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/journal"
)

// history is what one pass over the log leaves: the timeline, and the names of pods and nodes.
// The reading's lock guards it.
type history struct {
	last    store.Moment
	mode    eventlog.Mode
	configs []loggedConfig

	total   counts
	pending map[eventlog.Key]bool
	series  series
	marks   []mark
	pods    podIndex

	tracker *coverage.Tracker
	gaps    []coverage.Gap // that have ended

	nodeNames map[string]bool // of every node that the log has held
}

// loggedConfig is a configuration that holds from an event on.
type loggedConfig struct {
	since uint64
	epoch *eventlog.Epoch
}

// mark is an Epoch as the timeline shows it.
type mark struct {
	store.Moment
	Kind string `json:"kind"` // start, takeover, configuration or break
	Text string `json:"text"`
}

// newHistory starts from the oldest state, which has no time of its own if it is the empty one.
func newHistory(oldest *projector.State, since time.Time) *history {
	h := &history{last: store.Moment{Seq: oldest.Seq(), Time: since}, pending: map[eventlog.Key]bool{}}
	if epoch, _ := oldest.Epoch(); epoch != nil {
		h.mode = epoch.Mode
		h.configs = []loggedConfig{{epoch: epoch}}
	}
	h.pods = podIndex{limit: maxIndexedPods, living: map[eventlog.Key]*indexedPod{}}
	h.tracker = &coverage.Tracker{}
	if oldest.Seq() > 0 {
		h.tracker = coverage.TrackerAfter(oldest)
	}
	h.nodeNames = map[string]bool{}
	for _, key := range oldest.Keys(eventlog.KindNode) {
		h.nodeNames[key.Name] = true
	}
	for _, key := range oldest.Keys(eventlog.KindPod) {
		pod := oldest.Pod(key)
		h.countPending(key, pod)
		h.pods.follow(key, pod, oldest.Seq())
	}
	h.series = series{limit: maxSamples, samples: []sample{h.sample()}}
	return h
}

// add takes an event that has just been folded into state.
func (h *history) add(e eventlog.Event, state *projector.State) {
	h.last = store.MomentOf(e)
	gap := h.tracker.Add(e)
	if gap != nil {
		h.gaps = append(h.gaps, *gap)
	}
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		h.markEpoch(body)
	case *eventlog.Decision:
		h.countDecision(body.Action)
		if body.Action == eventlog.ActionPreempt {
			h.pods.noteVictims(body, e.Seq)
		}
	case *eventlog.Verdict:
		h.total.Bound++
	}
	for _, touch := range state.Touched() {
		switch touch.Kind {
		case eventlog.KindPod:
			pod := state.Pod(touch.Key)
			h.countPending(touch.Key, pod)
			h.pods.follow(touch.Key, pod, e.Seq)
		case eventlog.KindNode:
			h.nodeNames[touch.Key.Name] = true
		default:
		}
	}
	h.series.add(h.sample())
}

func (h *history) sample() sample {
	return sample{seq: h.last.Seq, micros: h.last.Time.UnixMicro(), total: h.total, pending: len(h.pending), peak: len(h.pending)}
}

func (h *history) countDecision(action eventlog.Action) {
	switch action {
	case eventlog.ActionBind:
		h.total.Bound++
	case eventlog.ActionPreempt:
		h.total.Preemptions++
	case eventlog.ActionReject, eventlog.ActionError:
		h.total.Unschedulable++
	default:
	}
}

func (h *history) countPending(key eventlog.Key, pod *projector.Pod) {
	if pod != nil && pod.Pending() {
		h.pending[key] = true
	} else {
		delete(h.pending, key)
	}
}

func (h *history) markEpoch(epoch *eventlog.Epoch) {
	who := fmt.Sprintf("%s (Berth %s, %s)", epoch.Identity, epoch.Version, epoch.Mode)
	m := mark{Moment: h.last, Kind: "takeover", Text: who + " took over"}
	before := h.configAt(h.last.Seq)
	otherRules := epoch.Rules != before.Rules || epoch.Release != before.Release
	changed := otherRules || !bytes.Equal(epoch.Config, before.Config)
	if changed {
		h.configs = append(h.configs, loggedConfig{since: h.last.Seq, epoch: epoch})
	}
	switch {
	case epoch.Break != "":
		m.Kind = "break"
		m.Text += " after a break in the log: " + epoch.Break
	case h.mode == 0:
		m.Kind = "start"
		m.Text = who + " started the log"
	case otherRules:
		m.Kind = "configuration"
		m.Text += " with " + journal.Rules(epoch)
	case changed:
		m.Kind = "configuration"
		m.Text += " with another configuration"
	}
	h.mode = epoch.Mode
	h.marks = append(h.marks, m)
}

// configAt returns an Epoch with the configuration and rules that held at an event. It is empty if they are not known.
func (h *history) configAt(seq uint64) *eventlog.Epoch {
	for _, c := range slices.Backward(h.configs) {
		if c.since <= seq {
			return c.epoch
		}
	}
	return &eventlog.Epoch{}
}

// marksBetween returns the latest, if there are too many.
func (h *history) marksBetween(first, last uint64) []mark {
	marks := []mark{}
	for _, m := range h.marks {
		if first <= m.Seq && m.Seq <= last {
			marks = append(marks, m)
		}
	}
	return marks[max(0, len(marks)-maxMarks):]
}

// fittingAxis chooses the timeline's axis. A simulation is laid out by event, since most of its events happen at one instant.
func (h *history) fittingAxis() string {
	if h.mode == eventlog.ModeSimulated {
		return axisEvents
	}
	return axisTime
}
