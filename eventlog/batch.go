package eventlog

import (
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Batch holds encoded events until they are sealed. The zero Batch is empty.
type Batch struct {
	buf   []byte
	runs  []run
	first uint64
	count int
	last  time.Time
}

// run is the part of a batch that becomes one frame, or a single event that is too large for one.
type run struct {
	start, end int
	count      uint64
	time       time.Time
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
	start := len(b.buf)
	c := wire.Writer(b.buf)
	CodeBody(c, &e.Body)
	if len(b.runs) == 0 || len(c.Buffer())+maxTimeSize-b.runs[len(b.runs)-1].start > maxPayload {
		b.runs = append(b.runs, run{start: start, time: e.Time})
		b.last = e.Time
	}
	elapsed := e.Time.UnixMicro() - b.last.UnixMicro()
	wire.Int(c, &elapsed)

	b.buf = c.Buffer()
	b.last = e.Time
	b.count++
	r := &b.runs[len(b.runs)-1]
	r.end = len(b.buf)
	r.count++
}

// Len returns the number of events.
func (b *Batch) Len() int { return b.count }

// Size returns the bytes that the events take before compression.
func (b *Batch) Size() int { return len(b.buf) }

// Reset empties the batch and keeps its memory. Frames sealed from it stay valid.
func (b *Batch) Reset() { *b = Batch{buf: b.buf[:0], runs: b.runs[:0]} }

// Seal compresses a batch into the frames that follow a position. The batch's
// first event must be the one after that position.
//
// Seal is a pure function. No two writers ever seal the same frame, because
// each begins with an Epoch that holds its own identity, and every later frame
// holds the hash of that one. Append relies on this to tell its own frame from another writer's.
func Seal(after Position, b *Batch) []Frame {
	if b.count > 0 && b.first != after.Seq+1 {
		panic(errors.AssertionFailedf("event %d sealed after event %d", b.first, after.Seq))
	}
	frames := make([]Frame, 0, len(b.runs))
	for _, r := range b.runs {
		for start := r.start; start < r.end; start += maxPayload {
			end := min(start+maxPayload, r.end)
			f := Frame{Index: after.Frame + 1, First: after.Seq + 1, Count: r.count, Prev: after.Hash}
			f.Time = time.UnixMicro(r.time.UnixMicro()).UTC()
			if start > r.start {
				f.flags |= flagContinues
			}
			if end < r.end {
				f.flags |= flagUnfinished
				f.Count = 0
			}
			f.seal(b.buf[start:end])
			frames = append(frames, f)
			after = f.End()
		}
	}
	return frames
}
