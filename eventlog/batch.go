package eventlog

import (
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Batch holds encoded events until frames are built from them. The zero Batch is empty.
type Batch struct {
	runs  []run
	first uint64
	count int
	size  int
	last  time.Time
}

// run is the part of a batch that becomes one frame, or a single event that is too large for one. Each has a buffer
// of its own, since one for a whole cluster's objects would be copied again and again as it grew.
type run struct {
	buf   []byte
	count uint64
	time  time.Time
}

// Add encodes the next event. It keeps no reference to it.
func (b *Batch) Add(e Event) {
	if b.count == 0 {
		b.first = e.Seq
	}
	if want := b.first + uint64(b.count); e.Seq != want {
		panic(errors.AssertionFailedf("event %d added where %d belongs", e.Seq, want))
	}
	// An event's time is stored as its distance from the event before it in the frame. It comes after
	// the body, because only the body's size tells whether the event begins a new frame.
	const maxTimeSize = 10
	if len(b.runs) == 0 {
		b.runs = append(b.runs, run{})
	}
	r := &b.runs[len(b.runs)-1]
	c := wire.Writer(r.buf)
	CodeBody(c, &e.Body)
	if r.count > 0 && len(c.Buffer())+maxTimeSize > maxPayload {
		const overflow = 8 << 10 // room for most events that turn out to belong to the next run
		body := c.Buffer()[len(r.buf):]
		c = wire.Writer(append(make([]byte, 0, maxPayload+overflow), body...))
		b.runs = append(b.runs, run{})
		r = &b.runs[len(b.runs)-1]
	}
	if r.count == 0 {
		r.time = e.Time
		b.last = e.Time
	}
	elapsed := e.Time.UnixMicro() - b.last.UnixMicro()
	wire.Int(c, &elapsed)

	b.size += len(c.Buffer()) - len(r.buf)
	b.last = e.Time
	b.count++
	r.buf = c.Buffer()
	r.count++
}

// Len returns the number of events.
func (b *Batch) Len() int { return b.count }

// Size returns the bytes that the events take before compression.
func (b *Batch) Size() int { return b.size }

// Reset empties the batch and keeps a frame's worth of its memory. Frames built from it stay valid.
func (b *Batch) Reset() {
	if len(b.runs) > 0 {
		*b = Batch{runs: []run{{buf: b.runs[0].buf[:0]}}}
	}
}

// BuildFrames compresses a batch into the frames that follow a position. The batch's
// first event must be the one after that position.
//
// BuildFrames is a pure function. No two writers ever build the same frame, because
// each begins with an Epoch that holds its own identity, and every later frame
// holds the hash of that one. Append relies on this to tell its own frame from another writer's.
func BuildFrames(after Position, b *Batch) []Frame {
	if b.count > 0 && b.first != after.Seq+1 {
		panic(errors.AssertionFailedf("event %d does not follow event %d", b.first, after.Seq))
	}
	frames := make([]Frame, 0, len(b.runs))
	for _, r := range b.runs {
		for start := 0; start < len(r.buf); start += maxPayload {
			end := min(start+maxPayload, len(r.buf))
			f := Frame{Index: after.Frame + 1, First: after.Seq + 1, Count: r.count, Prev: after.Hash}
			f.Time = time.UnixMicro(r.time.UnixMicro()).UTC()
			if start > 0 {
				f.flags |= flagContinues
			}
			if end < len(r.buf) {
				f.flags |= flagUnfinished
				f.Count = 0
			}
			f.fill(r.buf[start:end])
			frames = append(frames, f)
			after = f.End()
		}
	}
	return frames
}
