package web

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// history is what one pass over the log leaves: the timeline, and indexes of pods and nodes.
// The reading's lock guards it.
type history struct {
	last    store.Moment
	mode    eventlog.Mode
	configs []loggedConfig

	total   counts
	pending map[eventlog.Key]bool
	series  series
	marks   []mark
	roster  roster
	visits  visits
}

// loggedConfig is a configuration that holds from an event on.
type loggedConfig struct {
	since uint64
	epoch *eventlog.Epoch
}

// mark is an Epoch.
type mark struct {
	store.Moment
	Kind string `json:"kind"` // start, takeover, configuration or break
	Text string `json:"text"`
}

// newHistory starts from the oldest state, which has no time of its own if it is the empty one.
func newHistory(oldest *projector.State, since time.Time) *history {
	h := &history{last: store.Moment{Seq: oldest.Seq(), Time: since}, pending: map[eventlog.Key]bool{}}
	if epoch, _ := oldest.Epoch(); epoch != nil {
		h.mode, h.configs = epoch.Mode, []loggedConfig{{0, epoch}}
	}
	h.roster, h.visits = roster{limit: maxRoster, living: map[eventlog.Key]*listing{}}, visits{limit: maxVisits}
	for _, key := range oldest.Keys(eventlog.KindPod) {
		pod := oldest.Pod(key)
		h.countPending(key, pod)
		h.roster.follow(key, pod, oldest.Seq())
	}
	h.series = series{limit: maxSamples, samples: []sample{h.sample()}}
	return h
}

// add takes an event that has just been folded into state.
func (h *history) add(e eventlog.Event, state *projector.State) {
	h.last = store.Moment{Seq: e.Seq, Time: e.Time}
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		h.markEpoch(body)
	case *eventlog.Decision:
		h.countDecision(body.Action)
		h.notePreemption(body)
	case *eventlog.Verdict:
		h.total.Bound++
	}
	for _, touch := range state.Touched() {
		switch touch.Kind {
		case eventlog.KindPod:
			pod := state.Pod(touch.Key)
			h.countPending(touch.Key, pod)
			h.notePod(touch.Key, pod)
		case eventlog.KindNode:
			h.noteNode(touch.Old, state.Get(touch.Kind, touch.Key))
		default:
		}
	}
	h.series.add(h.sample())
}

func (h *history) sample() sample {
	return sample{h.last.Seq, h.last.Time.UnixMicro(), h.total, len(h.pending), len(h.pending)}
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
	m := mark{h.last, "takeover", who + " took over"}
	before := h.configAt(h.last.Seq)
	otherRules := epoch.Rules != before.Rules || epoch.Release != before.Release
	changed := otherRules || !bytes.Equal(epoch.Config, before.Config)
	if changed {
		h.configs = append(h.configs, loggedConfig{h.last.Seq, epoch})
	}
	switch {
	case epoch.Break != "":
		m.Kind, m.Text = "break", m.Text+" after a break in the log: "+epoch.Break
	case h.mode == 0:
		m.Kind, m.Text = "start", who+" started the log"
	case otherRules:
		m.Kind, m.Text = "configuration", m.Text+" with "+journal.Rules(epoch)
	case changed:
		m.Kind, m.Text = "configuration", m.Text+" with another configuration"
	}
	h.mode, h.marks = epoch.Mode, append(h.marks, m)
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

// fittingAxis is events for a simulation, in which most of them happen at one instant.
func (h *history) fittingAxis() string {
	if h.mode == eventlog.ModeSimulated {
		return axisEvents
	}
	return axisTime
}
