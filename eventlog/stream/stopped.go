package stream

import (
	"context"
	"iter"
	"math"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream/internal/blocks"
)

// stopped is the log of a data directory that no server has open, read from its files.
type stopped struct {
	fileBlobs
	files  *blocks.Files
	head   head
	bounds eventlog.Bounds
}

func openStopped(d directory) (*stopped, error) {
	h, err := readHead(d.head())
	if err != nil {
		return nil, err
	}
	files, err := blocks.Open(d.log(), DefaultName)
	if err != nil {
		return nil, err
	}
	last, err := files.Last()
	if err != nil {
		return nil, err
	}
	first := h.first
	if first == 0 {
		if first, err = files.FirstOfNewest(math.MaxInt); err != nil {
			return nil, err
		}
	}
	// Frames up to the head count even if they are lost, so that reading them says why.
	// A torn record after the head was never acknowledged.
	bounds := eventlog.Bounds{First: max(first, 1), Last: max(last, h.Frame), Bytes: files.Bytes, Head: h.Position, Generation: h.generation}
	return &stopped{d.blobs(), files, h, bounds}, nil
}

func (s *stopped) Bounds(context.Context) (eventlog.Bounds, error) { return s.bounds, nil }

func (s *stopped) Frame(_ context.Context, index uint64) (eventlog.Frame, error) {
	if index < s.bounds.First {
		return eventlog.Frame{}, errors.Wrapf(eventlog.ErrPurged, "frame %d", index)
	}
	data, err := s.files.Message(index)
	if err != nil {
		return eventlog.Frame{}, err
	}
	// A frame that is kept must not keep its whole block in memory.
	return eventlog.ParseFrame(index, append([]byte(nil), data...))
}

func (s *stopped) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return eventlog.EachFrame(ctx, s, first, last)
}

// check refuses files that a starting server would cut short. After a clean stop the
// server rescans nothing, so only the newest files are checked and start-up stays quick.
func (s *stopped) check(ctx context.Context) error {
	const newest = 32
	first := s.bounds.First
	if s.head.closed && s.files.Indexed() {
		seq, err := s.files.FirstOfNewest(newest)
		if err != nil {
			return err
		}
		first = max(seq, 1) - 1
	}
	// After the oldest frame, which shows that the oldest file is there, it goes on from first.
	for index := s.bounds.First; index <= s.bounds.Last; index = max(index+1, first) {
		if _, err := s.files.Message(index); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
	}
	return s.files.Hazard()
}
