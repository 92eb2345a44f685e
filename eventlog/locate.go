package eventlog

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
)

// Span is the range of events that a log holds. It is zero if there is none.
type Span struct {
	Start Position  // Events yields them all from here
	End   Position  // of the last frame that ends an event
	From  time.Time // of the first event, which is Start.Seq+1
	To    time.Time // of the last event, which is End.Seq
}

// SpanOf reads the two ends of a log.
func SpanOf(ctx context.Context, log Log) (Span, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return Span{}, err
	}
	for index := bounds.Last; index >= bounds.First && index > 0; index-- {
		last, err := ReadChunk(ctx, log, index)
		if err != nil {
			return Span{}, err
		}
		if n := len(last.Events); n > 0 {
			first, err := log.Frame(ctx, bounds.First)
			return Span{first.Start(), last.Frame.End(), first.Time, last.Events[n-1].Time}, err
		}
	}
	return Span{}, nil
}

// ReadChunk returns one frame with the events that end in it.
func ReadChunk(ctx context.Context, log Log, index uint64) (Chunk, error) {
	f, err := log.Frame(ctx, index)
	if err != nil || f.Count == 0 {
		return Chunk{Frame: f}, err
	}
	pieces, err := piecesOf(ctx, log, f)
	if err != nil {
		return Chunk{}, err
	}
	chunk, cursor := Chunk{Frame: f}, NewCursor(pieces[len(pieces)-1].Start())
	for i := len(pieces) - 1; i >= 0 && err == nil; i-- {
		chunk.Events, err = cursor.Decode(pieces[i])
	}
	return chunk, err
}

// piecesOf returns f and, going back, the frames that hold the rest of its first event.
func piecesOf(ctx context.Context, log Log, f Frame) ([]Frame, error) {
	pieces := []Frame{f}
	for f.flags&flagContinues != 0 {
		if f.Index == 1 || len(pieces) > maxEventSize/maxPayload {
			return nil, Damaged(f.Index, "it continues an event that no frame began")
		}
		var err error
		if f, err = log.Frame(ctx, f.Index-1); err != nil {
			return nil, err
		}
		pieces = append(pieces, f)
	}
	return pieces, nil
}

// Locate returns the frame that ends event seq.
func Locate(ctx context.Context, log Log, seq uint64) (Frame, error) {
	f, found, err := lastFrame(ctx, log, func(f Frame) bool { return f.First <= seq })
	switch {
	case err != nil:
		return Frame{}, err
	case !found && seq > 0:
		return Frame{}, errors.Wrapf(ErrPurged, "event %d", seq)
	case !f.Ends(seq):
		return Frame{}, errors.Newf("the log has no event %d", seq)
	}
	return f, nil
}

// Seek returns the last position from which Events yields event seq, after the others of its frame.
func Seek(ctx context.Context, log Log, seq uint64) (Position, error) {
	f, err := Locate(ctx, log, seq)
	if err != nil {
		return Position{}, err
	}
	pieces, err := piecesOf(ctx, log, f)
	if err != nil {
		return Position{}, err
	}
	return pieces[len(pieces)-1].Start(), nil
}

// SeqAt returns the last event at or before t, or 0 if the log holds none.
func SeqAt(ctx context.Context, log Log, t time.Time) (uint64, error) {
	f, found, err := lastFrame(ctx, log, func(f Frame) bool { return !f.Time.After(t) })
	if err != nil || !found {
		return 0, err
	}
	chunk, err := ReadChunk(ctx, log, f.Index)
	seq := f.First - 1
	for _, e := range chunk.Events {
		if !e.Time.After(t) {
			seq = e.Seq
		}
	}
	return seq, err
}

// lastFrame finds, by binary search, the last of the leading frames that satisfy holds.
func lastFrame(ctx context.Context, log Log, holds func(Frame) bool) (last Frame, found bool, err error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return Frame{}, false, err
	}
	for low, high := bounds.First, bounds.Last+1; low < high; {
		middle := low + (high-low)/2
		f, err := log.Frame(ctx, middle)
		switch {
		case errors.Is(err, ErrPurged):
			low = middle + 1
		case err != nil:
			return Frame{}, false, err
		case holds(f):
			last, found, low = f, true, middle+1
		default:
			high = middle
		}
	}
	return last, found, nil
}
