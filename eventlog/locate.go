package eventlog

import (
	"cmp"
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

// SpanOf reads the two ends of a log. It passes over a damaged tail, which CheckHead reports.
func SpanOf(ctx context.Context, log Log) (Span, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return Span{}, err
	}
	for index := bounds.Last; index >= bounds.First && index > 0; index-- {
		last, err := ReadChunk(ctx, log, index)
		if err != nil && (!isDamage(err) || index == bounds.First) {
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
	return pieces[len(pieces)-1].Start(), nil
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

// search is the outcome of a binary search for the last of the leading frames with some property.
type search struct {
	last  Frame
	found bool
	// hidden is the *Damage of the frame after last, which may have had the property too.
	hidden error
}

// lastFrame steps over damaged frames, so that the rest of a damaged log can still be asked about.
func lastFrame(ctx context.Context, log Log, holds func(Frame) bool) (search, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return search{}, err
	}
	var s search
	for low, high := bounds.First, bounds.Last+1; low < high; {
		middle := low + (high-low)/2
		f, err := log.Frame(ctx, middle)
		var damage error
		for probe := middle + 1; isDamage(err); probe++ {
			if damage = cmp.Or(damage, err); probe == high {
				break
			}
			f, err = log.Frame(ctx, probe)
		}
		switch {
		case errors.Is(err, ErrPurged):
			low = middle + 1
		case err != nil && !isDamage(err):
			return search{}, err
		case err == nil && holds(f):
			s.last, s.found, low = f, true, f.Index+1
		default:
			s.hidden, high = damage, middle
		}
	}
	return s, nil
}

func isDamage(err error) bool { return err != nil && errors.HasType(err, &Damage{}) }
