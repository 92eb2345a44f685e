package journal

import (
	"context"
	"iter"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// Read yields the entries of the events first to last that match, and every gap among them or right after them.
func Read(ctx context.Context, src *source.Source, first, last uint64, filter Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r := reader{filter: filter, yield: yield}
		finished := r.read(ctx, src, first, src.Events(ctx, first, last))
		if finished {
			r.peek(ctx, src, last+1)
		}
	}
}

// Follow is Read with no last event: it waits for new ones until ctx ends.
func Follow(ctx context.Context, src *source.Source, first uint64, filter Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r := reader{filter: filter, yield: yield}
		r.read(ctx, src, first, src.Follow(ctx, first))
	}
}

// reader folds what it reads, since an event says what is and the state says what was.
type reader struct {
	filter Filter
	yield  func(Entry, error) bool
	state  *projector.State
	ticked bool // the last event was a Tick, which a scheduler logs when it stops cleanly
}

// read yields the entries of events, which begin at first. It returns false if it stopped before their end.
func (r *reader) read(ctx context.Context, src *source.Source, first uint64, events iter.Seq2[eventlog.Event, error]) bool {
	var err error
	r.state, err = store.StateAt(ctx, src.Log, first-1)
	if err != nil {
		r.yield(Entry{}, err)
		return false
	}
	if first > 1 {
		for e, err := range src.Events(ctx, first-1, first-1) {
			r.ticked = err == nil && e.Body.Type() == eventlog.TypeTick // it may have been purged
		}
	}
	for e, err := range events {
		if err != nil {
			r.yield(Entry{}, err)
			return false
		}
		if !r.take(e) {
			return false
		}
	}
	return true
}

func (r *reader) take(e eventlog.Event) bool {
	a := aboutOf(e.Body, r.state)
	gap := r.gapBefore(e)
	var before eventlog.Object
	o, isObserved := e.Body.(*eventlog.Observed)
	if isObserved {
		if old := r.state.Get(o.Kind, o.Key); old != nil {
			before = old.Value()
		}
	}
	if err := r.state.Apply(e); err != nil {
		r.yield(Entry{}, err)
		return false
	}
	r.ticked = e.Body.Type() == eventlog.TypeTick
	if isObserved {
		a.place(r.state.Get(o.Kind, o.Key))
	}
	if isObserved && o.Kind == eventlog.KindPod {
		r.filter.noteArrival(r.state.Pod(o.Key))
	}
	selected := r.filter.matches(e.Body.Type(), &a)
	if !selected && gap == nil {
		return true
	}
	if isObserved && len(o.Delta) > 0 {
		e.Body = o.WithObject(r.state.Get(o.Kind, o.Key).Raw())
	}
	entry := newEntry(e, before, &a)
	entry.Gap = gap
	entry.Filtered = !selected
	return r.yield(entry, nil)
}

// peek reports the gap in which the range ends, if it does. An error beyond the range is of no concern to the caller.
func (r *reader) peek(ctx context.Context, src *source.Source, next uint64) {
	for e, err := range src.Events(ctx, next, next) {
		if err != nil {
			return
		}
		if gap := r.gapBefore(e); gap != nil {
			r.yield(Entry{Sequence: e.Seq, Time: e.Time, Type: eventlog.TypeEpoch, Gap: gap, Filtered: true}, nil)
		}
	}
}

func (r *reader) gapBefore(e eventlog.Event) *Gap {
	if e.Body.Type() != eventlog.TypeEpoch || r.state.Seq() == 0 {
		return nil
	}
	return &Gap{From: r.state.Time(), To: e.Time, Exact: r.ticked}
}
