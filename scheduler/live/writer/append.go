package writer

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	// linger is how long a batch that nothing waits for gathers more events. Each frame costs an fsync and some 150
	// bytes.
	linger = 200 * time.Millisecond
	// A batch of frameBytes fills a frame, and goes at once.
	frameBytes = 512 << 10
	// At maxUnacknowledged bytes the writer stops deciding and reading deltas.
	maxUnacknowledged = 8 << 20
)

// Log is where frames go. Append returns nil only when the frame is durable.
type Log interface {
	Append(context.Context, eventlog.Frame) error
}

// Append is a batch of events on its way to the log. One is in flight at a time.
type Append struct {
	// Changes are the state's entries that these events changed.
	Changes []projector.Entry

	batch   eventlog.Batch
	log     Log
	after   eventlog.Position // the end of the log, which Run moves on with each frame
	frames  []eventlog.Frame
	effects []func(*Append)
	orders  int              // how many of the effects are bindings or preemptions
	urgent  bool             // it goes without waiting for more events
	opened  time.Time        // when its first event came
	charges map[string]int64 // bytes before compression, by the namespace that they count against
}

// Run builds the frames and appends them. It is safe beside the Writer. After an error it may be run again, and sends the same bytes.
func (a *Append) Run(ctx context.Context) error {
	if a.frames == nil {
		a.frames = eventlog.BuildFrames(a.after, &a.batch)
	}
	for _, frame := range a.frames {
		if frame.Index <= a.after.Frame {
			continue
		}
		if err := a.log.Append(ctx, frame); err != nil {
			return err
		}
		a.after = frame.End()
	}
	return nil
}

// End returns the log's position after a successful Run.
func (a *Append) End() eventlog.Position { return a.after }

// frameOf returns the hash of the frame in which an event ends.
func (a *Append) frameOf(seq uint64) (hash eventlog.Hash) {
	for i := range a.frames {
		if a.frames[i].Ends(seq) {
			return a.frames[i].Hash
		}
	}
	return hash
}

// Acknowledge releases what waited for an Append whose Run succeeded.
func (w *Writer) Acknowledge(a *Append) {
	w.position = a.End()
	w.inFlight = nil
	w.settle(a)
	for _, effect := range a.effects {
		effect(a)
	}
}

// Full reports whether too much is unacknowledged. While it is, hand no deltas to Observe.
func (w *Writer) Full() bool { return w.next.batch.Size() >= maxUnacknowledged }

// afterAck runs an effect once all events so far are in the log. The effect is given the Append that held the last of
// them, or nil if it was acknowledged already.
func (w *Writer) afterAck(effect func(*Append)) {
	switch {
	case w.next.batch.Len() > 0:
		w.next.effects = append(w.next.effects, effect)
	case w.inFlight != nil:
		w.inFlight.effects = append(w.inFlight.effects, effect)
	default:
		effect(nil)
	}
}

func (w *Writer) notifyAfterAck(notice binder.Notice) {
	w.afterAck(func(*Append) { w.binder.Notify(notice, w.options.Now()) })
}

func (w *Writer) unacknowledgedOrders() int {
	if w.inFlight != nil {
		return w.next.orders + w.inFlight.orders
	}
	return w.next.orders
}

// closeBatch returns the gathered events if they should go to the log now, and nil otherwise.
func (w *Writer) closeBatch(now time.Time) *Append {
	a := w.next
	if w.inFlight != nil || a.batch.Len() == 0 {
		return nil
	}
	// With the binder's window used up, waiting would gather no more decisions.
	fillsWindow := w.binderWaits() && w.binder.WindowLeft() <= a.orders
	atOnce := a.urgent || w.draining || fillsWindow || a.batch.Size() >= frameBytes
	if !atOnce && now.Before(w.closeDue()) {
		return nil
	}
	w.pace.sent(now)
	a.log = w.options.Log
	a.after = w.position
	a.Changes = w.state.TakeChanges()
	w.inFlight = a
	w.next = &Append{}
	return a
}

// closeDue returns when the gathered events should go, or the zero time if there are none or a batch is in flight.
func (w *Writer) closeDue() time.Time {
	if w.inFlight != nil || w.next.batch.Len() == 0 {
		return time.Time{}
	}
	if w.binderWaits() {
		return binder.Earlier(w.pace.nextFrame, w.next.opened.Add(linger))
	}
	return w.next.opened.Add(linger)
}

// binderWaits reports whether the binder would soon start work that the gathered events hold back.
func (w *Writer) binderWaits() bool { return len(w.next.effects) > 0 && w.binder.WantsOrders() }
