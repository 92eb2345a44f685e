package stream

import (
	"context"
	"iter"
	"math"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream/internal/blocks"
)

// filesCheckedAtStart is 64 MB of the server's files.
const filesCheckedAtStart = 8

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
	files, err := d.blocks().Open()
	if err != nil {
		return nil, err
	}
	last, err := files.Last()
	if err != nil {
		return nil, err
	}
	first := h.first
	if first == 0 {
		first, err = files.FirstOfNewest(math.MaxInt)
		if err != nil {
			return nil, err
		}
	}
	// Frames up to the head count even if they are lost, so that reading them says why.
	// A torn record after the head was never acknowledged.
	bounds := eventlog.Bounds{First: max(first, 1), Last: max(last, h.Frame), Bytes: files.Bytes, Head: h.Position, Generation: h.generation}
	return &stopped{fileBlobs: d.blobs(), files: files, head: h, bounds: bounds}, nil
}

func (s *stopped) Bounds(context.Context) (eventlog.Bounds, error) { return s.bounds, nil }

func (s *stopped) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	if index < s.bounds.First {
		return eventlog.Frame{}, errors.Wrapf(eventlog.ErrPurged, "frame %d", index)
	}
	return frameIn(ctx, s.files, index)
}

func (s *stopped) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		endScan := s.files.BeginScan()
		defer endScan()
		eventlog.EachFrame(ctx, s, first, last)(yield)
	}
}

// check refuses damage to the files that a start relies on or the server goes on to write: the oldest
// and the newest. It reads the same amount of any long log, and leaves the files between to checkOlderFiles.
func (s *stopped) check(ctx context.Context) error {
	recent, err := s.files.FirstOfNewest(filesCheckedAtStart)
	if err != nil {
		return err
	}
	// The frame before them shows that no file is missing there.
	recent = max(recent, 1) - 1
	for index := s.bounds.First; index <= s.bounds.Last; index = max(index+1, recent) {
		if _, err := s.files.Message(index); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
	}
	return s.files.CheckSafeToOpen()
}
