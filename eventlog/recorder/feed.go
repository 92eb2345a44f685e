package recorder

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// Item is a View for Reconcile or, if that is nil, a Record for Observe.
type Item struct {
	View   *View
	Record trim.Record
}

// Feed carries the cluster to one term of the writer. Each kind starts with a
// View that Reconcile accepts, and goes on with deltas in version order.
// Whenever deltas were missed, a new View comes in their place.
type Feed struct {
	recorder *Recorder
	ready    chan struct{}
	kinds    []eventlog.Kind
	progress map[eventlog.Kind]*kindProgress
	queue    []queued
}

// kindProgress is how far one kind has come in a feed.
type kindProgress struct {
	state   feedState
	highest uint64 // the highest version that is logged or on its way to the log
	// reads is how many consistent reads began before the feed opened. These
	// may be older than the log merely by being slow, so they prove no restore.
	reads uint64
}

type feedState uint8

const (
	mirrorBehind feedState = iota // the mirror is not new enough for a view
	viewQueued                    // a view is queued, and will cover the deltas until it is drained
	sendingDeltas
)

// queued is a delta, or the place of a view. A view is built only when it is
// drained, so a slow writer costs no memory and gets the newest.
type queued struct {
	delta *entry
	view  *mirror
}

// Open starts a feed for a log with these highest versions, and ends the one before.
func (r *Recorder) Open(highest func(eventlog.Kind) uint64) *Feed {
	f := &Feed{recorder: r, ready: make(chan struct{}, 1), progress: map[eventlog.Kind]*kindProgress{}}
	for _, m := range r.mirrors {
		// A skipped kind still needs its empty view if an earlier term logged it.
		if logged := highest(m.kind); !m.skipped || logged > 0 {
			f.kinds = append(f.kinds, m.kind)
			f.progress[m.kind] = &kindProgress{highest: logged}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.feed != nil {
		r.feed.queue = nil
	}
	r.feed = f
	for _, m := range r.mirrors {
		if progress := f.progress[m.kind]; progress != nil {
			progress.reads = m.reads
			f.offer(m)
		}
	}
	return f
}

// Kinds returns the kinds of which a View will come. That of a kind which the server lacks is Absent.
func (f *Feed) Kinds() []eventlog.Kind { return f.kinds }

// Ready receives when there is something to drain.
func (f *Feed) Ready() <-chan struct{} { return f.ready }

// Drain appends at most limit items to items, and never waits. If more remain, Ready receives again.
func (f *Feed) Drain(items []Item, limit int) []Item {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	taken := min(limit, len(f.queue))
	for _, next := range f.queue[:taken] {
		if next.view == nil {
			items = append(items, Item{Record: next.delta.Record})
		} else if f.viewable(next.view) {
			items = append(items, Item{View: f.view(next.view)})
		} else {
			f.offer(next.view)
		}
	}
	clear(f.queue[:taken])
	f.queue = f.queue[taken:]
	if len(f.queue) > 0 {
		signal(f.ready)
	}
	return items
}

// Close ends the feed. The Recorder goes on.
func (f *Feed) Close() {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	f.queue = nil
	if f.recorder.feed == f {
		f.recorder.feed = nil
	}
}

func (f *Feed) view(m *mirror) *View {
	progress := f.progress[m.kind]
	view := &View{Kind: m.kind, Version: progress.highest, Absent: m.absent}
	if !m.absent {
		view.Version = m.version
		view.Restored = m.version < progress.highest
		view.Records = make([]trim.Record, 0, len(m.entries))
		for _, e := range m.entries {
			record := e.Record
			record.Manager = "" // a view may stand for many changes, by many clients
			view.Records = append(view.Records, record)
		}
	}
	progress.state = sendingDeltas
	progress.highest = view.Version
	return view
}

// viewable reports whether the mirror is as new as the log, or is proven to have been restored.
func (f *Feed) viewable(m *mirror) bool {
	progress := f.progress[m.kind]
	return m.absent || m.version >= progress.highest || m.basis > progress.reads
}

// offer queues a view, or asks for the consistent read that will allow one.
func (f *Feed) offer(m *mirror) {
	switch progress := f.progress[m.kind]; {
	case !m.ready:
		// The first list will offer it again.
	case f.viewable(m):
		progress.state = viewQueued
		f.push(queued{view: m})
	default:
		progress.state = mirrorBehind
		signal(m.relist)
	}
}

// replaced and changed are the mirror's calls, under the Recorder's lock. With no feed open, f is nil.
func (f *Feed) replaced(m *mirror) {
	if f != nil && f.progress[m.kind].state != viewQueued {
		f.offer(m)
	}
}

func (f *Feed) changed(m *mirror, delta *entry) {
	if f == nil {
		return
	}
	switch progress := f.progress[m.kind]; {
	case progress.state == viewQueued:
		// The view will have this change.
	case progress.state == mirrorBehind, len(f.queue) >= f.recorder.options.Backlog:
		f.offer(m)
	default:
		progress.highest = max(progress.highest, delta.Version)
		f.push(queued{delta: delta})
	}
}

func (f *Feed) push(next queued) {
	f.queue = append(f.queue, next)
	signal(f.ready)
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
