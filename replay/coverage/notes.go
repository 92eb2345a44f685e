package coverage

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/words"
)

const (
	// mostGapNotes keeps a scheduler that restarted often from filling the screen.
	mostGapNotes = 3
	// longSilence is when it is worth saying that a silent log may have no writer.
	longSilence = 5 * time.Minute
)

func (c *Coverage) writeNotes(src *source.Source, q question) {
	c.start = c.startNote(q)
	c.end = c.endNote(src, q)
	c.Notes = slices.Concat(c.start, c.gapNotes(q), c.end)
}

// NotesOnEnds returns the notes without those on gaps, for a listing that shows each gap in its place.
func (c *Coverage) NotesOnEnds() (start, end []string) { return c.start, c.end }

func (c *Coverage) startNote(q question) []string {
	fromStart := !q.isMoment && q.since == "" && q.after <= c.Log.Oldest.Seq
	switch {
	case c.Trimmed && (c.BeforeLog || fromStart):
		return []string{fmt.Sprintf("This covers only the time since %s: the log no longer holds the events up to %d, "+
			"which retention removed or an export left out.", words.Timestamp(c.Log.Oldest.Time), c.Log.Oldest.Seq)}
	case c.BeforeLog:
		return []string{fmt.Sprintf("This covers only the time since %s, when the log begins: nothing earlier is on record.", words.Timestamp(c.Log.Oldest.Time))}
	default:
		return nil
	}
}

func (c *Coverage) gapNotes(q question) (notes []string) {
	// The note on the end tells of a gap that follows it.
	gaps := slices.DeleteFunc(slices.Clone(c.Gaps), c.followsEnd)
	for _, gap := range gaps[:min(len(gaps), mostGapNotes)] {
		if q.isMoment {
			notes = append(notes, gap.MomentNote())
		} else {
			notes = append(notes, fmt.Sprintf("This does not cover all of that time, since %s.", gap))
		}
	}
	if rest := len(gaps) - mostGapNotes; rest > 0 {
		notes = append(notes, fmt.Sprintf("'berth log --type Epoch' lists the other gaps (%d).", rest))
	}
	return notes
}

func (c *Coverage) followsEnd(gap Gap) bool { return c.Writer != "" && gap.After == c.Log.Newest.Seq }

// endNote is for a question that its asker may take to reach the present.
func (c *Coverage) endNote(src *source.Source, q question) []string {
	end := c.Log.Newest.Time
	_, since := source.ParseMoment(q.since, q.now, end)
	pastEnd := c.To.After(end)
	// Whoever opens a bundle knows that it ends, unless they ask about a time.
	openEnded := q.until == "" && (src.Grows() || !since.IsZero())
	switch {
	case c.Writer == "" || c.Writer == WriterRunning || !pastEnd && !openEnded:
		return nil
	case c.Writer == WriterStopped:
		return []string{fmt.Sprintf("This covers nothing after %s, when the scheduler stopped.", words.Timestamp(end))}
	case c.Writer == WriterGone:
		return []string{fmt.Sprintf("This covers nothing after %s, when the scheduler was last heard: it is not running.", words.Timestamp(end))}
	case !src.Live():
		return []string{fmt.Sprintf("This covers nothing after %s, where the log ends.", words.Timestamp(end))}
	case q.now.Sub(end) >= longSilence:
		return []string{fmt.Sprintf("The last event is from %s. An idle scheduler writes nothing, so the log cannot show whether one has run since.", words.Timestamp(end))}
	default:
		return nil
	}
}
