package web

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// maxVisits bounds the memory of all nodes' histories together.
const maxVisits = 1 << 19

// entry is a line of a node's history.
type entry struct {
	store.Moment
	What string        `json:"what"` // added, changed, deleted, placed, left, evicted or nominated
	Pod  *eventlog.Ref `json:"pod,omitempty"`
	Text string        `json:"text,omitempty"`
}

type visit struct {
	node string
	entry
}

// visits is what happened on each node, in the log's order. When it is full, it forgets the older half.
type visits struct {
	all    []visit
	limit  int
	forgot bool
}

func (v *visits) add(node string, e entry) {
	if len(v.all) >= v.limit {
		v.all, v.forgot = slices.Delete(v.all, 0, len(v.all)/2), true
	}
	v.all = append(v.all, visit{node, e})
}

// to returns a node's latest entries up to an event, and whether there may be earlier ones.
func (v *visits) to(node string, seq uint64, limit int) (entries []entry, earlier bool) {
	entries = []entry{}
	for i := len(v.all) - 1; i >= 0; i-- {
		if visit := &v.all[i]; visit.Seq <= seq && visit.node == node {
			if len(entries) == limit {
				return entries, true
			}
			entries = append(entries, visit.entry)
		}
	}
	return entries, v.forgot
}

// notePod follows the room that a pod holds, which begins with the decision and not with the binding.
func (h *history) notePod(key eventlog.Key, pod *projector.Pod) {
	l, before, after := h.roster.follow(key, pod, h.last.Seq)
	if before == after {
		return
	}
	if before != "" {
		left := entry{Moment: h.last, What: "left", Pod: &l.Ref, Text: "was deleted"}
		if pod != nil && pod.Finished() {
			left.Text = "finished: " + string(pod.Value.Status.Phase)
		} else if pod != nil {
			left.Text = "was not bound here after all"
		}
		h.visits.add(before, left)
	}
	if after != "" {
		h.visits.add(after, entry{Moment: h.last, What: "placed", Pod: &l.Ref})
	}
}

func (h *history) notePreemption(d *eventlog.Decision) {
	if d.Action != eventlog.ActionPreempt {
		return
	}
	for _, victim := range d.Victims {
		h.visits.add(d.Node, entry{h.last, "evicted", &victim, "for " + d.Pod.String()})
	}
	h.visits.add(d.Node, entry{Moment: h.last, What: "nominated", Pod: new(d.Pod)})
}

func (h *history) noteNode(before, after *projector.Object) {
	switch {
	case before == nil && after != nil:
		h.visits.add(after.Name, entry{Moment: h.last, What: "added", Text: by(after.Manager)})
	case before != nil && after == nil:
		h.visits.add(before.Name, entry{Moment: h.last, What: "deleted"})
	case before != after:
		if changes := journal.Changes(before.Value, after.Value); len(changes) > 0 {
			h.visits.add(after.Name, entry{Moment: h.last, What: "changed", Text: strings.TrimSpace(strings.Join(changes, ", ") + " " + by(journal.Author(after.Manager, changes)))})
		}
	}
}

func by(manager string) string {
	if manager == "" {
		return ""
	}
	return "(by " + manager + ")"
}
