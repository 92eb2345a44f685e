package render

import (
	"io"
	"iter"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
)

// Entries writes each event as soon as it comes, and reports whether there was any. The notes on the start
// and on the end of the log go before and after them.
func Entries(w io.Writer, start []string, entries iter.Seq2[journal.Entry, error], end []string) (matched bool, _ error) {
	page := screen.New(w)
	if err := printEndNotes(page, start); err != nil {
		return false, err
	}
	for entry, err := range entries {
		if err != nil {
			return matched, err
		}
		if entry.Gap != nil {
			page.Linef(screen.Warn, "%8s  %s", "--", entry.Gap)
		}
		if !entry.Filtered {
			matched = true
			page.Linef(entryStyle(&entry), "%8d  %s  %-13s  %s", entry.Sequence, entry.Time.Format(eventTime), entry.Type, strings.TrimSpace(entry.Summary))
		}
		if err := page.Flush(); err != nil {
			return matched, err
		}
	}
	return matched, printEndNotes(page, end)
}

func printEndNotes(page *screen.Page, notes []string) error {
	for _, note := range notes {
		page.Linef(screen.Warn, "%8s  %s", "--", note)
	}
	return page.Flush()
}

func entryStyle(e *journal.Entry) screen.Style {
	switch {
	case e.Decision != nil && e.Decision.Action == eventlog.ActionBind:
		return screen.Good
	case e.Decision != nil, e.Verdict != nil && e.Verdict.Agreement != eventlog.AgreementTop:
		return screen.Warn
	case e.Outcome != nil && e.Outcome.Result != eventlog.ResultDone:
		return screen.Bad
	case e.Epoch != nil, e.GroupDecision != nil:
		return screen.Bold
	}
	return screen.Plain
}
