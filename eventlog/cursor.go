package eventlog

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Cursor is a reader's place in a log. It checks that each frame follows the
// one before, and puts large events together again.
type Cursor struct {
	at      Position
	pieces  []byte // what has been read so far of an event that spans frames
	scratch []byte
}

// Chunk is a frame and the events that end in it.
type Chunk struct {
	Frame  Frame
	Events []Event
}

// NewCursor returns a Cursor at a position where no event is half read.
func NewCursor(after Position) *Cursor { return &Cursor{at: after} }

// Position returns the end of the last frame decoded, which is where a new writer goes on.
func (c *Cursor) Position() Position { return c.at }

// Decode takes the next frame and returns the events that end in it. An event that
// a crashed writer left unfinished was never written. The error is a *Damage.
func (c *Cursor) Decode(f Frame) ([]Event, error) {
	events, err := c.decode(f)
	if err != nil {
		return nil, &Damage{Frame: c.at.Frame + 1, Seq: c.at.Seq + 1, Cause: err.Error()}
	}
	c.at = f.End()
	return events, nil
}

func (c *Cursor) decode(f Frame) ([]Event, error) {
	switch {
	case f.Index != c.at.Frame+1:
		return nil, errors.Newf("frame %d comes in its place", f.Index)
	case f.Prev != c.at.Hash:
		return nil, errors.Newf("the chain is broken: it follows a frame with hash %.12s, and frame %d has hash %.12s", f.Prev, c.at.Frame, c.at.Hash)
	case f.First != c.at.Seq+1:
		return nil, errors.Newf("it begins with event %d", f.First)
	}
	raw, err := f.raw(&c.scratch)
	if err != nil {
		return nil, err
	}
	if f.flags&flagContinues != 0 {
		if len(c.pieces) == 0 {
			return nil, errors.New("it continues an event that no frame began")
		}
		if len(c.pieces)+len(raw) > maxEventSize {
			return nil, errors.Newf("an event exceeds %d MiB", maxEventSize>>20)
		}
		raw = append(c.pieces, raw...)
	} else if f.flags&flagUnfinished != 0 {
		raw = slices.Clone(raw) // The next frame overwrites the scratch buffer.
	}
	if f.flags&flagUnfinished != 0 {
		c.pieces = raw
		return nil, nil
	}
	c.pieces = nil
	return decodeEvents(f, raw)
}

func decodeEvents(f Frame, raw []byte) ([]Event, error) {
	events := make([]Event, 0, min(f.Count, 4096))
	c := wire.Reader(raw)
	micros := f.Time.UnixMicro()
	for seq := f.First; f.Ends(seq); seq++ {
		var body Body
		var elapsed int64
		CodeBody(c, &body)
		wire.Int(c, &elapsed)
		if c.Err() != nil {
			return nil, errors.Wrapf(c.Err(), "event %d cannot be read", seq)
		}
		micros += elapsed
		events = append(events, Event{Seq: seq, Time: time.UnixMicro(micros).UTC(), Body: body})
	}
	return events, c.Finish()
}

// Read yields the frames from the cursor to the log's present end, and checks
// that this end is not short of the recorded head. It may be called again for more.
func (c *Cursor) Read(ctx context.Context, log Log) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		err := c.read(ctx, log, func(chunk Chunk) bool { return yield(chunk, nil) })
		// A Log knows which frame is damaged, but only the cursor knows which event was due.
		if damage := AsDamage(err); damage != nil && damage.Frame == c.at.Frame+1 {
			damage.Seq = c.at.Seq + 1
		}
		if err != nil {
			yield(Chunk{}, err)
		}
	}
}

func (c *Cursor) read(ctx context.Context, log Log, yield func(Chunk) bool) error {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	for f, err := range log.Frames(ctx, c.at.Frame+1, bounds.Last) {
		if err != nil {
			return err
		}
		if err := bounds.checkFrame(f); err != nil {
			return err
		}
		events, err := c.Decode(f)
		if err != nil || !yield(Chunk{Frame: f, Events: events}) {
			return err
		}
	}
	if c.at.Frame > bounds.Last {
		return CutTail(bounds.Last, c.at)
	}
	return bounds.checkEnd()
}

// Events yields the events after a position, up to the log's present end. It stops after an error.
func Events(ctx context.Context, log Log, after Position) iter.Seq2[Event, error] {
	return EventsOf(NewCursor(after).Read(ctx, log))
}

// EventsOf yields the events of some chunks. It stops after an error.
func EventsOf(chunks iter.Seq2[Chunk, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for chunk, err := range chunks {
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, e := range chunk.Events {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}
