package source

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

const followEvery = 200 * time.Millisecond

// Events yields the events first to last, as Between returns them, or to the log's present end.
func (s *Source) Events(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Event, error] {
	return eventlog.EventsOf(s.Chunks(ctx, first, last))
}

// Follow yields the events from first on, then each new one, across the scheduler's restarts and NATS's
// outages, until ctx ends. It ends with a bundle. If retention overtakes it, the error is eventlog.ErrPurged.
func (s *Source) Follow(ctx context.Context, first uint64) iter.Seq2[eventlog.Event, error] {
	return eventlog.EventsOf(s.FollowChunks(ctx, first))
}

// Chunks is Events frame by frame. A chunk holds only the events that were asked for, and at least one.
func (s *Source) Chunks(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Chunk, error] {
	return s.chunks(ctx, first, last, false)
}

// FollowChunks is Follow frame by frame. It yields an empty chunk each time that it has caught up.
func (s *Source) FollowChunks(ctx context.Context, first uint64) iter.Seq2[eventlog.Chunk, error] {
	return s.chunks(ctx, first, ^uint64(0), s.Grows())
}

// Grows reports whether a scheduler or a sealer may yet add to the log, now or after a restart.
func (s *Source) Grows() bool {
	sealed, isSealed := s.Log.(*archive.Log)
	return !s.Excerpt() || isSealed && sealed.Follows()
}

func (s *Source) chunks(ctx context.Context, first, last uint64, follow bool) iter.Seq2[eventlog.Chunk, error] {
	return func(yield func(eventlog.Chunk, error) bool) {
		if first > last {
			return
		}
		after, err := s.seek(ctx, first)
		if err != nil {
			yield(eventlog.Chunk{}, err)
			return
		}
		cursor := eventlog.NewCursor(after)
		for {
			for chunk, err := range cursor.Read(ctx, s.Log) {
				// A follower waits out an outage, and takes the end of its context as the normal way to stop.
				tolerated := follow && (ctx.Err() != nil || stream.Unavailable(err))
				if err != nil && !tolerated {
					yield(eventlog.Chunk{}, err)
					return
				}
				chunk.Events = slices.DeleteFunc(chunk.Events, func(e eventlog.Event) bool { return e.Seq < first || e.Seq > last })
				if len(chunk.Events) == 0 {
					continue
				}
				if !yield(chunk, nil) || chunk.Frame.Ends(last) {
					return
				}
			}
			if !follow || !yield(eventlog.Chunk{}, nil) {
				return
			}
			if err := sleep.For(ctx, followEvery); err != nil {
				return
			}
		}
	}
}

// seek returns the position from which to read an event, even one that is still to come.
func (s *Source) seek(ctx context.Context, seq uint64) (eventlog.Position, error) {
	if err := s.needLog(); err != nil {
		return eventlog.Position{}, err
	}
	span, err := eventlog.SpanOf(ctx, s.Log)
	switch {
	case err != nil:
		return eventlog.Position{}, err
	case span.End.Seq == 0:
		bounds, err := s.Log.Bounds(ctx)
		if !bounds.Empty() || bounds.First == 1 {
			return eventlog.Position{}, err
		}
		return bounds.Head, err
	case seq > span.End.Seq:
		return span.End, nil
	case seq > 0 && seq <= span.Start.Seq:
		return eventlog.Position{}, errors.Wrapf(eventlog.ErrPurged, "event %d", seq)
	case seq <= span.Start.Seq+1:
		return span.Start, nil
	default:
		return eventlog.Seek(ctx, s.Log, seq)
	}
}
