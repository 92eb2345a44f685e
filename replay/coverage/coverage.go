package coverage

import (
	"cmp"
	"context"
	"time"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// Coverage says how much of the time that a question asks about is on record.
type Coverage struct {
	// From and To are the times that were asked about. They are equal for one moment.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Complete is false if the question begins before the log, or has a gap.
	Complete bool `json:"complete"`
	// Log is all that the log holds, and Trimmed says that it has lost its first events, to retention or an export.
	Log     store.Range `json:"log"`
	Trimmed bool        `json:"trimmed"`
	// BeforeLog says that the question begins before the log does.
	BeforeLog bool `json:"beforeLog"`
	// Gaps are those that the question touches, oldest first.
	Gaps []Gap `json:"gaps"`
	// Writer is set if the question reaches the end of the log.
	Writer Writer `json:"writer,omitempty"`
	// Notes say in whole sentences what the answer does not cover. There are none if there is nothing to say.
	Notes []string `json:"notes,omitempty"`

	start, end []string // the notes on where the log starts and ends
}

// Writer is what is known of the scheduler that wrote a log's last event.
type Writer string

// What may be known of a writer.
const (
	WriterRunning Writer = "running" // it answers
	WriterStopped Writer = "stopped" // its last event is a clean stop
	WriterGone    Writer = "gone"    // it did not stop cleanly, and does not answer
	WriterUnknown Writer = "unknown" // it cannot be asked, as from a bundle
)

// GapAt returns the gap in which a time lies, or nil. The time must be one that was asked about.
func (c *Coverage) GapAt(t time.Time) *Gap {
	for _, gap := range c.Gaps {
		if gap.Overlaps(t, t) {
			return &gap
		}
	}
	return nil
}

// question is a moment or a stretch, as it was typed and as the events that it came to.
type question struct {
	since, until string
	after, last  uint64 // the state after one event, and the events up to another
	isMoment     bool
	now          time.Time
}

// OfMoment describes a moment, given the text that Source.At resolved to it.
func OfMoment(ctx context.Context, src *source.Source, moment store.Moment, at string, now time.Time) (*Coverage, error) {
	return describe(ctx, src, question{since: at, until: at, after: moment.Seq, last: moment.Seq, isMoment: true, now: now})
}

// OfStretch describes the events first to last, given the texts that Source.Between resolved to them. Either text may be
// empty, and the stretch then begins or ends with its events.
func OfStretch(ctx context.Context, src *source.Source, first, last uint64, since, until string, now time.Time) (*Coverage, error) {
	return describe(ctx, src, question{since: since, until: until, after: max(first, 1) - 1, last: last, now: now})
}

func describe(ctx context.Context, src *source.Source, q question) (*Coverage, error) {
	held, err := src.Range(ctx)
	if err != nil {
		return nil, err
	}
	q.last = min(q.last, held.Newest.Seq)
	s, err := searchBetween(ctx, src, q.after, q.last)
	if err != nil {
		return nil, err
	}
	c := &Coverage{Log: held, Trimmed: s.starts[0] > 0, Gaps: []Gap{}}
	atLast := *s.tracker
	if err := s.readOn(ctx); err != nil {
		return nil, err
	}
	reachesEnd := q.last == held.Newest.Seq && s.tracker.last.Seq == q.last
	if reachesEnd && !atLast.simulated {
		c.Writer = atLast.Liveness(Ask(ctx, src)).Writer
	}
	if err := c.setTimes(ctx, src, q, atLast.last.Time); err != nil {
		return nil, err
	}
	for _, gap := range append(s.gaps, s.tracker.Unended(c.Writer, c.To)...) {
		if c.touches(gap, q) {
			c.Gaps = append(c.Gaps, gap)
		}
	}
	c.Complete = !c.BeforeLog && len(c.Gaps) == 0
	c.writeNotes(src, q)
	return c, nil
}

// setTimes takes the times that were typed, and otherwise those of the question's events.
func (c *Coverage) setTimes(ctx context.Context, src *source.Source, q question, ofLast time.Time) error {
	seq, since := source.ParseMoment(q.since, q.now, c.Log.Newest.Time)
	_, until := source.ParseMoment(q.until, q.now, c.Log.Newest.Time)
	if until.After(q.now) && q.now.After(ofLast) {
		until = q.now
	}
	c.To = cmp.Or(until, ofLast).UTC()
	if q.until == "" && c.Writer == WriterRunning && q.now.After(c.To) {
		c.To = q.now.UTC()
	}
	switch {
	case q.isMoment:
		c.From = c.To
	case !since.IsZero():
		c.From = since.UTC()
		c.BeforeLog = since.Before(c.Log.Oldest.Time)
	case q.after <= c.Log.Oldest.Seq:
		c.From = c.Log.Oldest.Time
		c.BeforeLog = c.Trimmed && q.since != "" && seq < c.Log.Oldest.Seq
	default:
		c.From = c.To
		for e, err := range src.Events(ctx, q.after+1, min(q.after+1, q.last)) {
			if err != nil {
				return unlessDamage(err)
			}
			c.From = e.Time
		}
	}
	// A question that begins after the last event asks about the time since then.
	if c.From.After(c.To) {
		c.To = q.now.UTC()
	}
	return nil
}

func (c *Coverage) touches(gap Gap, q question) bool {
	return gap.Holds(q.last, c.To) || gap.After != 0 && gap.Overlaps(c.From, c.To)
}
