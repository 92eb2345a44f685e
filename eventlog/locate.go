package eventlog

import (
	"cmp"
	"context"
	"slices"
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

// SpanOf reads the two ends of a log. It passes over a damaged tail, which CheckHead reports.
func SpanOf(ctx context.Context, log Log) (Span, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return Span{}, err
	}
	for index := bounds.Last; index >= bounds.First && index > 0; index-- {
		last, err := ReadChunk(ctx, log, index)
		if err != nil && (AsDamage(err) == nil || index == bounds.First) {
			return Span{}, err
		}
		if n := len(last.Events); n > 0 {
			first, err := log.Frame(ctx, bounds.First)
			return Span{Start: first.Start(), End: last.Frame.End(), From: first.Time, To: last.Events[n-1].Time}, err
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
	cursor := NewCursor(pieces[0].Start())
	for _, piece := range pieces[:len(pieces)-1] {
		if _, err := cursor.Decode(piece); err != nil {
			return Chunk{}, err
		}
	}
	events, err := cursor.Decode(f)
	return Chunk{Frame: f, Events: events}, err
}

// piecesOf returns, in order, the frames from the one in which f's first event begins up to f.
func piecesOf(ctx context.Context, log Log, f Frame) ([]Frame, error) {
	pieces := []Frame{f}
	for f.flags&flagContinues != 0 {
		if f.Index == 1 || len(pieces) > maxEventSize/maxPayload {
			return nil, Damaged(f.Index, "it continues an event that no frame began")
		}
		var err error
		f, err = log.Frame(ctx, f.Index-1)
		if err != nil {
			return nil, err
		}
		pieces = slices.Insert(pieces, 0, f)
	}
	return pieces, nil
}

// Locate returns the frame that ends event seq.
func Locate(ctx context.Context, log Log, seq uint64) (Frame, error) {
	s, err := lastFrame(ctx, log, func(f Frame) bool { return f.First <= seq })
	switch {
	case err != nil:
		return Frame{}, err
	case s.last.Ends(seq):
		return s.last, nil
	case s.hidden != nil:
		return Frame{}, s.hidden
	case !s.found && seq > 0:
		return Frame{}, errors.Wrapf(ErrPurged, "event %d", seq)
	default:
		return Frame{}, errors.Newf("the log has no event %d", seq)
	}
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
	return pieces[0].Start(), nil
}

// SeqAt returns the last event at or before t, or 0 if the log holds none.
func SeqAt(ctx context.Context, log Log, t time.Time) (uint64, error) {
	s, err := lastFrame(ctx, log, func(f Frame) bool { return !f.Time.After(t) })
	if err != nil || !s.found {
		return 0, cmp.Or(err, s.hidden)
	}
	chunk, err := ReadChunk(ctx, log, s.last.Index)
	if err != nil {
		return 0, err
	}
	for _, e := range chunk.Events {
		if e.Time.After(t) {
			return e.Seq - 1, nil
		}
	}
	return s.last.End().Seq, s.hidden
}

// search is the result of lastFrame.
type search struct {
	last  Frame
	found bool
	// hidden is the *Damage of the frame after last, if that cannot be read. It may have matched too.
	hidden error
}

// lastFrame finds the last frame that matches by binary search, so all frames that match must come before all others.
// It steps over damaged frames, so that the rest of a damaged log can still be asked about.
func lastFrame(ctx context.Context, log Log, matches func(Frame) bool) (search, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return search{}, err
	}
	var s search
	for low, high := bounds.First, bounds.Last+1; low < high; {
		middle := low + (high-low)/2
		f, middleErr := log.Frame(ctx, middle)
		err := middleErr
		for next := middle + 1; AsDamage(err) != nil && next < high; next++ {
			f, err = log.Frame(ctx, next)
		}
		switch {
		case errors.Is(err, ErrPurged):
			low = middle + 1
		case err != nil && AsDamage(err) == nil:
			return search{}, err
		case err == nil && matches(f):
			s.last = f
			s.found = true
			low = f.Index + 1
		default:
			s.hidden = middleErr
			high = middle
		}
	}
	return s, nil
}
