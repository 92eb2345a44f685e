package web

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// maxNodeEntries bounds the memory of all nodes' histories together.
const maxNodeEntries = 1 << 19

// entry is a line of a node's history.
type entry struct {
	store.Moment
	What string        `json:"what"` // added, changed, deleted, placed, left, evicted or nominated
	Pod  *eventlog.Ref `json:"pod,omitempty"`
	Text string        `json:"text,omitempty"`
}

type nodeEntry struct {
	node string
	entry
}

// nodeHistory is what happened on each node, in the log's order. When it is full, it forgets the older half.
type nodeHistory struct {
	all    []nodeEntry
	limit  int
	forgot bool
}

func (n *nodeHistory) add(node string, e entry) {
	if len(n.all) >= n.limit {
		n.all = slices.Delete(n.all, 0, len(n.all)/2)
		n.forgot = true
	}
	n.all = append(n.all, nodeEntry{node: node, entry: e})
}

// to returns a node's latest entries up to an event, and whether there may be earlier ones.
func (n *nodeHistory) to(node string, seq uint64, limit int) (entries []entry, earlier bool) {
	entries = []entry{}
	for i := len(n.all) - 1; i >= 0; i-- {
		if e := &n.all[i]; e.Seq <= seq && e.node == node {
			if len(entries) == limit {
				return entries, true
			}
			entries = append(entries, e.entry)
		}
	}
	return entries, n.forgot
}

// notePod follows the room that a pod holds, which begins with the decision and not with the binding.
func (h *history) notePod(key eventlog.Key, pod *projector.Pod) {
	l, before, after := h.pods.follow(key, pod, h.last.Seq)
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
		h.nodes.add(before, left)
	}
	if after != "" {
		h.nodes.add(after, entry{Moment: h.last, What: "placed", Pod: &l.Ref})
	}
}

func (h *history) notePreemption(d *eventlog.Decision) {
	if d.Action != eventlog.ActionPreempt {
		return
	}
	h.pods.noteVictims(d, h.last.Seq)
	for _, victim := range d.Evicted() {
		h.nodes.add(d.Node, entry{Moment: h.last, What: "evicted", Pod: &victim, Text: "for " + d.Pod.String()})
	}
	for _, victim := range d.Requeued {
		h.nodes.add(d.Node, entry{Moment: h.last, What: "withdrawn", Pod: &victim, Text: "for " + d.Pod.String() + ", before it was bound"})
	}
	h.nodes.add(d.Node, entry{Moment: h.last, What: "nominated", Pod: new(d.Pod)})
}

func (h *history) noteNode(before, after *projector.Object) {
	switch {
	case before == nil && after != nil:
		h.nodeNames[after.Name] = true
		h.nodes.add(after.Name, entry{Moment: h.last, What: "added", Text: by(after.Manager)})
	case before != nil && after == nil:
		h.nodes.add(before.Name, entry{Moment: h.last, What: "deleted"})
	case before != after:
		if changes := journal.Changes(before.Value(), after.Value()); len(changes) > 0 {
			text := strings.Join(changes, ", ") + " " + by(journal.Author(after.Manager, changes))
			h.nodes.add(after.Name, entry{Moment: h.last, What: "changed", Text: strings.TrimSpace(text)})
		}
	}
}

// nodesLike returns the log's nodes whose names hold a text, in any case: those that equal it, then the others in order.
func (h *history) nodesLike(text string) []string {
	equal, others := []string{}, []string{}
	text = strings.ToLower(text)
	for _, name := range slices.Sorted(maps.Keys(h.nodeNames)) {
		switch lower := strings.ToLower(name); {
		case lower == text:
			equal = append(equal, name)
		case strings.Contains(lower, text):
			others = append(others, name)
		}
	}
	return append(equal, others...)
}

// nodeNamed corrects the case of a node's name.
func (r *reading) nodeNamed(name string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if name == "" || r.history.nodeNames[name] {
		return name
	}
	if like := r.history.nodesLike(name); len(like) > 0 && strings.EqualFold(like[0], name) {
		return like[0]
	}
	return name
}

func by(manager string) string {
	if manager == "" {
		return ""
	}
	return "(by " + manager + ")"
}
