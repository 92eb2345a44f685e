package coverage

import (
	"context"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// search reads as little of a log as it takes to find the gaps around some events.
type search struct {
	src *source.Source
	// starts are the events after which reading can begin: where the log starts, and each later snapshot.
	starts  []uint64
	tracker *Tracker
	gaps    []Gap
}

// TrackerAt returns a Tracker that has taken the events up to seq.
func TrackerAt(ctx context.Context, src *source.Source, seq uint64) (*Tracker, error) {
	s, err := searchBetween(ctx, src, seq, seq)
	if err != nil {
		return nil, err
	}
	return s.tracker, nil
}

// searchBetween finds at least the gaps that end after one event and up to another, and leaves the tracker there.
func searchBetween(ctx context.Context, src *source.Source, after, last uint64) (*search, error) {
	starts, err := store.Starts(ctx, src.Log)
	if err != nil {
		return nil, err
	}
	s := &search{src: src, starts: starts, tracker: &Tracker{}}
	i := s.startBefore(after)
	// Where a gap began is known only to one who reads from before it.
	head := s.head(ctx, i)
	for i > 0 && (head == nil || TrackerAfter(head).open != nil) {
		i--
		head = s.head(ctx, i)
	}
	if head != nil {
		s.tracker = TrackerAfter(head)
	}
	final := s.startBefore(last)
	for ; i < final; i++ {
		if s.tracker.open == nil {
			i = s.skip(ctx, i, final)
		}
		if i == final {
			break
		}
		if err := s.read(ctx, i, s.starts[i+1]); err != nil {
			return nil, err
		}
	}
	return s, s.read(ctx, final, last)
}

// startBefore returns the place in starts of the last one that is not after an event, or else of the first.
func (s *search) startBefore(seq uint64) int {
	following, _ := slices.BinarySearch(s.starts, seq+1)
	return max(following-1, 0)
}

// head returns nil for a snapshot that cannot be read. The events serve in its place.
func (s *search) head(ctx context.Context, i int) *projector.State {
	head, _ := store.HeadAt(ctx, s.src.Log, s.starts[i])
	return head
}

// skip returns the last start, up to final, that has no Epoch and no Outage between start i and itself.
func (s *search) skip(ctx context.Context, i, final int) int {
	return i + sort.Search(final-i, func(n int) bool {
		head := s.head(ctx, i+n+1)
		if head == nil {
			return true
		}
		_, epochSeq := head.Epoch()
		outageSeq, _ := head.Outage()
		return max(epochSeq, outageSeq) > s.starts[i]
	})
}

// read gives the tracker the events from start i to last.
func (s *search) read(ctx context.Context, i int, last uint64) error {
	// A snapshot does not say whether its own event was a clean stop. Only that of the first is gone.
	first := max(s.starts[i], s.starts[0]+1)
	for e, err := range s.src.Events(ctx, first, last) {
		if err != nil {
			return unlessDamage(err)
		}
		s.add(e)
	}
	return nil
}

// readOn goes on to the end of any gap that is open at the tracker's event, or that begins right after it.
func (s *search) readOn(ctx context.Context) error {
	for e, err := range s.src.Events(ctx, s.tracker.last.Seq+1, store.End) {
		if err != nil {
			return unlessDamage(err)
		}
		s.add(e)
		if s.tracker.open == nil {
			break
		}
	}
	return nil
}

func (s *search) add(e eventlog.Event) {
	gap := s.tracker.Add(e)
	if gap != nil {
		s.gaps = append(s.gaps, *gap)
	}
}

// unlessDamage leaves damage to the reading that needs those events, so that the rest of the log can still be asked about.
func unlessDamage(err error) error {
	if eventlog.AsDamage(err) == nil {
		return err
	}
	return nil
}

// Ahead returns the gap in which the tracker's last event lies, with its end if the log has that by now, or nil.
func (t *Tracker) Ahead(ctx context.Context, src *source.Source) (*Gap, error) {
	if t.open == nil {
		return nil, nil
	}
	ahead := *t
	ahead.open = t.Open()
	s := search{src: src, tracker: &ahead}
	err := s.readOn(ctx)
	if len(s.gaps) > 0 {
		return &s.gaps[0], err
	}
	return s.tracker.open, err
}
