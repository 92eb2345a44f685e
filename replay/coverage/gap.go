package coverage

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// Gap is a stretch in which nothing was recording. What changed in it is logged at its end, and what came and went is lost.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Exact is false if the writer did not stop cleanly. An idle writer logs nothing, so it may have lived past From.
	Exact bool `json:"exact"`
	// After is the last event before the gap. It is 0 if the log begins in the gap.
	After uint64 `json:"after"`
	// Resumed is the Synced that ends the gap. It is 0 if the log has none, and To is then only as far as was asked.
	Resumed uint64 `json:"resumed,omitempty"`
	// Break says what a repair, a restore or a lost tail left out here. Something may then have been recorded, and lost.
	Break string `json:"break,omitempty"`
}

// Overlaps reports whether any of the time between from and to lies in the gap. For one moment, give it twice.
func (g Gap) Overlaps(from, to time.Time) bool {
	return (g.After == 0 || to.After(g.From)) && (g.Resumed == 0 || from.Before(g.To))
}

// String is the gap as a clause.
func (g Gap) String() string {
	length := g.To.Sub(g.From).Round(time.Millisecond)
	if length >= time.Minute {
		length = length.Round(time.Second)
	}
	end := "one had caught up at " + clock(g.To)
	if g.Resumed == 0 {
		end = "the log shows none that had caught up by " + clock(g.To)
	}
	switch {
	case g.After == 0:
		return "the scheduler was still reading the cluster when the log begins, and " + end
	case g.Break != "":
		return fmt.Sprintf("the log has a break of %s: its last event before that is at %s, then a scheduler started, and %s", length, clock(g.From), end)
	case g.Exact:
		return fmt.Sprintf("nothing was recording for %s: the scheduler stopped at %s, and %s", length, clock(g.From), end)
	default:
		return fmt.Sprintf("nothing was recording for up to %s: the scheduler was last heard at %s, and %s", length, clock(g.From), end)
	}
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Tracker finds the gaps among events that its caller reads anyway. The zero Tracker is at the start of a log.
type Tracker struct {
	last      store.Moment
	stopped   bool // the last event is a Tick; any other Tick comes in one batch with the decision that it explains
	simulated bool
	open      *Gap
}

// trackerAfter returns a Tracker that goes on from a state, of which it needs only the head.
func trackerAfter(state *projector.State) *Tracker {
	t := &Tracker{last: store.Moment{Seq: state.Seq(), Time: state.Time()}, simulated: state.Mode() == eventlog.ModeSimulated}
	if !state.Synced() && !t.simulated {
		t.open = &Gap{From: state.Time(), To: state.Time()}
	}
	return t
}

// Add takes the next event, and returns the gap that it ends, if any.
func (t *Tracker) Add(e eventlog.Event) (ended *Gap) {
	if epoch, ok := e.Body.(*eventlog.Epoch); ok {
		t.begin(e, epoch)
	}
	if t.open != nil {
		t.open.To = e.Time
	}
	if t.open != nil && e.Body.Type() == eventlog.TypeSynced {
		ended = t.open
		ended.Resumed = e.Seq
		t.open = nil
	}
	t.last = store.Moment{Seq: e.Seq, Time: e.Time}
	t.stopped = e.Body.Type() == eventlog.TypeTick
	return ended
}

func (t *Tracker) begin(e eventlog.Event, epoch *eventlog.Epoch) {
	t.simulated = epoch.Mode == eventlog.ModeSimulated
	switch {
	case t.simulated: // a simulation makes up its own cluster, and misses nothing
		return
	case t.open != nil: // the writer before this one never caught up
	case t.last.Seq == 0:
		t.open = &Gap{From: e.Time}
	default:
		t.open = &Gap{From: t.last.Time, After: t.last.Seq, Exact: t.stopped}
	}
	if epoch.Break != "" {
		t.open.Break = epoch.Break
		t.open.Exact = false
	}
}

// Open returns a copy of the gap in which the last event lies, or nil.
func (t *Tracker) Open() *Gap {
	if t.open == nil {
		return nil
	}
	return new(*t.open)
}
