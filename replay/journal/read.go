package journal

import (
	"cmp"
	"context"
	"iter"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

// Read yields the entries of the events first to last that match, and every gap among them or right after them.
func Read(ctx context.Context, src *source.Source, first, last uint64, filter Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r, finished := read(ctx, src, first, filter, src.Chunks(ctx, first, last), yield)
		if finished {
			r.peek(ctx, yield)
		}
	}
}

// Follow is Read with no last event: it waits for new ones until ctx ends.
func Follow(ctx context.Context, src *source.Source, first uint64, filter Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		read(ctx, src, first, filter, src.FollowChunks(ctx, first), yield)
	}
}

// read yields the entries of chunks, which begin at the event first. It returns false if it stopped before their end.
func read(ctx context.Context, src *source.Source, first uint64, filter Filter, chunks iter.Seq2[eventlog.Chunk, error], yield func(Entry, error) bool) (*Reader, bool) {
	r, err := NewReader(ctx, src, first, filter)
	if err != nil {
		yield(Entry{}, err)
		return nil, false
	}
	for chunk, err := range chunks {
		if err != nil {
			yield(Entry{}, err)
			return nil, false
		}
		for entry, err := range r.Entries(ctx, chunk) {
			if !yield(entry, err) || err != nil {
				return nil, false
			}
		}
	}
	return r, true
}

// Reader turns events into entries. It folds them, since an event says what is and the state says what was.
type Reader struct {
	src      *source.Source
	selector *selector
	state    *projector.State
	tracker  *coverage.Tracker
	told     *coverage.Gap // the last gap that an entry had
}

// NewReader returns a Reader that must be given every event from first on, in order.
func NewReader(ctx context.Context, src *source.Source, first uint64, filter Filter) (*Reader, error) {
	state, err := store.StateAt(ctx, src.Log, first-1)
	if err != nil {
		return nil, err
	}
	tracker, err := coverage.TrackerAt(ctx, src, first-1)
	if err != nil {
		return nil, err
	}
	return &Reader{src: src, selector: newSelector(filter), state: state, tracker: tracker}, nil
}

// Entries yields the entries of a chunk's events that match, or that have a gap to tell.
func (r *Reader) Entries(ctx context.Context, chunk eventlog.Chunk) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for _, e := range chunk.Events {
			entry, err := r.take(ctx, e, chunk.Frame.Hash)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if entry != nil && !yield(*entry, nil) {
				return
			}
		}
	}
}

// take returns nil for an event that is not listed.
func (r *Reader) take(ctx context.Context, e eventlog.Event, frame eventlog.Hash) (*Entry, error) {
	a := aboutOf(e.Body, r.state)
	selected := r.selector.matches(e, &a, r.state)
	var old *projector.Object
	var manager string
	o, isObserved := e.Body.(*eventlog.Observed)
	if isObserved {
		old = r.state.Get(o.Kind, o.Key)
		manager = Manager(r.state, o)
	}
	if err := r.state.Apply(e); err != nil {
		return nil, err
	}
	gap, err := r.newGap(ctx, e)
	if err != nil {
		return nil, err
	}
	// An object that matches before or after a change is listed, so that both its coming and its going are.
	if isObserved {
		a.place(r.state.Get(o.Kind, o.Key))
		r.selector.noteArrival(r.state, o)
		selected = selected || r.selector.matches(e, &a, r.state)
	}
	if !selected && gap == nil {
		return nil, nil
	}
	if isObserved {
		e.Body = r.whole(o, manager)
	}
	entry := newEntry(e, projector.As[eventlog.Object](old), &a)
	entry.identify(r.state, frame)
	entry.Gap = gap
	entry.Filtered = !selected
	return &entry, nil
}

// whole returns a copy of the event that was just folded, with its whole object and the given manager.
func (r *Reader) whole(o *eventlog.Observed, manager string) *eventlog.Observed {
	raw := o.Object
	if len(o.Delta) > 0 {
		raw = r.state.Get(o.Kind, o.Key).Raw()
	}
	whole := o.WithObject(raw)
	whole.Manager = manager
	return whole
}

// newGap returns the gap in which an event lies, unless an earlier entry has told it. A follower may
// meet a gap before the log has its end, and then tells it once more at that end.
func (r *Reader) newGap(ctx context.Context, e eventlog.Event) (*coverage.Gap, error) {
	ended := r.tracker.Add(e)
	gap := cmp.Or(ended, r.tracker.Open())
	if gap == nil || gap.After == 0 { // every log begins by reading the cluster
		return nil, nil
	}
	alreadyTold := r.told != nil && r.told.After == gap.After
	if alreadyTold && (ended == nil || r.told.Resumed != 0) {
		return nil, nil
	}
	var err error
	if ended == nil {
		gap, err = r.tracker.Ahead(ctx, r.src)
	}
	r.told = gap
	return gap, err
}

// peek reports the gap in which the range ends, if it does. An error beyond the range is of no concern to the caller.
func (r *Reader) peek(ctx context.Context, yield func(Entry, error) bool) {
	next := r.state.Seq() + 1
	for e, err := range r.src.Events(ctx, next, next) {
		if err != nil {
			return
		}
		gap, _ := r.newGap(ctx, e)
		if gap != nil {
			yield(Entry{Sequence: e.Seq, Time: e.Time, Type: e.Body.Type(), Gap: gap, Filtered: true}, nil)
		}
	}
}
