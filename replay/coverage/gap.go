package coverage

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/words"
)

// Gap is a stretch in which nothing was recording. What changed in it is logged at its end, and what came and went is lost.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Exact is false if the writer did not stop cleanly. An idle writer logs nothing, so it may have lived past From.
	Exact bool `json:"exact"`
	// After is the last event before the gap. It is 0 for the first reading of the cluster, with which every log begins.
	After uint64 `json:"after"`
	// Resumed is the Synced or the Outage that ends the gap. It is 0 if the log has none, and To is then only as far as was asked.
	Resumed uint64 `json:"resumed,omitempty"`
	// Break says what a repair, a restore or a lost tail left out here. Something may then have been recorded, and lost.
	Break string `json:"break,omitempty"`
	// CutOff says that the gap began while the writer ran, when the API server stopped answering it.
	CutOff bool `json:"cutOff,omitempty"`
	// BeganEarlier says that a trimmed or exported log begins inside the gap. From is then where the log begins.
	BeganEarlier bool `json:"beganEarlier,omitempty"`
}

// Overlaps reports whether any of the time between from and to lies in the gap. For one moment, give it twice.
func (g Gap) Overlaps(from, to time.Time) bool {
	return (g.After == 0 || g.BeganEarlier || to.After(g.From)) && (g.Resumed == 0 || from.Before(g.To))
}

// Holds reports whether a moment lies in the gap, given its time and the last event up to then.
func (g Gap) Holds(seq uint64, at time.Time) bool {
	// Several events may have one time, so their numbers decide first.
	if g.After < seq && (g.Resumed == 0 || seq < g.Resumed) {
		return true
	}
	// Every log begins by reading the cluster. That spoils only an answer that ends before the reading does.
	return g.After != 0 && g.Overlaps(at, at)
}

// MomentNote is the sentence for an answer about a moment in the gap.
func (g Gap) MomentNote() string {
	return fmt.Sprintf("This shows only what had been recorded by then, and the cluster may have differed, since %s.", g)
}

// String is the gap as a clause.
func (g Gap) String() string {
	length := g.To.Sub(g.From).Round(time.Millisecond)
	if length >= time.Minute {
		length = length.Round(time.Second)
	}
	end := "one had caught up at " + words.Timestamp(g.To)
	if g.Resumed == 0 {
		end = "the log shows none that had caught up by " + words.Timestamp(g.To)
	}
	switch {
	case g.After == 0:
		return "the scheduler was still reading the cluster when the log begins, and " + end
	case g.BeganEarlier:
		return fmt.Sprintf("the log begins at %s, while no scheduler was in touch with the cluster, and %s", words.Timestamp(g.From), end)
	case g.Break != "":
		return fmt.Sprintf("the log has a break of %s: its last event before that is at %s, then a scheduler started, and %s", length, words.Timestamp(g.From), end)
	case g.CutOff && g.Resumed == 0:
		return fmt.Sprintf("nothing was recording for up to %s: the scheduler last heard from the API server at %s, and the log shows no recovery by %s",
			length, words.Timestamp(g.From), words.Timestamp(g.To))
	case g.CutOff:
		return fmt.Sprintf("nothing was recording for up to %s: the scheduler last heard from the API server at %s, and recording went on at %s",
			length, words.Timestamp(g.From), words.Timestamp(g.To))
	case g.Exact:
		return fmt.Sprintf("nothing was recording for %s: the scheduler stopped at %s, and %s", length, words.Timestamp(g.From), end)
	default:
		return fmt.Sprintf("nothing was recording for up to %s: the scheduler was last heard at %s, and %s", length, words.Timestamp(g.From), end)
	}
}

// Tracker finds the gaps among events that its caller reads anyway. The zero Tracker is at the start of a log.
type Tracker struct {
	last      store.Moment
	stopped   bool // the last event is a Tick; any other Tick comes in one batch with the decision that it explains
	simulated bool
	open      *Gap
	inOutage  bool // the open gap is an outage of the present Epoch, which no Synced ends

	predatesLiveness bool // the last Epoch is of format 1, whose writers answer no reader
}

// TrackerAfter returns a Tracker that goes on from a state, of which it needs only the head.
func TrackerAfter(state *projector.State) *Tracker {
	t := &Tracker{last: store.MomentOfState(state), simulated: state.Mode() == eventlog.ModeSimulated}
	epoch, epochSeq := state.Epoch()
	t.predatesLiveness = epoch != nil && epoch.Release == ""
	outageSeq, inOutage := state.Outage()
	t.inOutage = inOutage
	switch {
	case inOutage:
		t.open = &Gap{From: state.Time(), To: state.Time(), After: outageSeq - 1, CutOff: true, BeganEarlier: true}
	case state.Synced() || t.simulated:
	case epochSeq > 1:
		t.open = &Gap{From: state.Time(), To: state.Time(), After: epochSeq - 1, BeganEarlier: true}
	default:
		t.open = &Gap{From: state.Time(), To: state.Time()}
	}
	return t
}

// Add takes the next event, and returns the gap that it ends, if any.
func (t *Tracker) Add(e eventlog.Event) (ended *Gap) {
	resumes := false
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		t.begin(e, body)
	case *eventlog.Synced:
		resumes = !t.inOutage
	case *eventlog.Outage:
		resumes = body.Over
		t.inOutage = !body.Over
		if t.inOutage && t.open == nil {
			t.open = &Gap{From: body.Since, After: e.Seq - 1, CutOff: true}
		}
	}
	if t.open != nil {
		t.open.To = e.Time
	}
	if t.open != nil && resumes {
		ended = t.open
		ended.Resumed = e.Seq
		t.open = nil
	}
	t.last = store.MomentOf(e)
	t.stopped = e.Body.Type() == eventlog.TypeTick
	return ended
}

func (t *Tracker) begin(e eventlog.Event, epoch *eventlog.Epoch) {
	t.simulated = epoch.Mode == eventlog.ModeSimulated
	t.predatesLiveness = epoch.Release == ""
	t.inOutage = false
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

// Unended returns the gap that the log ends in, or that follows the end of a writer that is not running, up to a time.
// The tracker must have come to the end. There is one such gap or none.
func (t *Tracker) Unended(writer Writer, until time.Time) []Gap {
	gap := t.Open()
	if gap == nil && (writer == WriterStopped || writer == WriterGone) {
		gap = &Gap{From: t.last.Time, To: t.last.Time, After: t.last.Seq, Exact: t.stopped}
	}
	if gap == nil {
		return nil
	}
	if until.After(gap.To) {
		gap.To = until
	}
	return []Gap{*gap}
}
