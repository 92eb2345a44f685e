package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

// followersHold lets --follow get past the oldest events. It never ends, so it cannot hold the log throughout.
const followersHold = 5 * time.Second

type logFlags struct {
	from   fromFlags
	span   rangeFlags
	filter logFilterFlags
	follow bool
	out    output
}

func (a *app) logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the events of a log",
		Long:  "Lists the events that match every filter, and the stretches in which nothing was recording.\nWith -o json each event is one line, with its object decoded.",
		Example: "  berth log --node n2 --since 1h\n  berth log --pod deploy/checkout -n shop\n" +
			"  berth log --type Decision,Outcome -f -o json",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listEvents(cmd.Context(), &f) },
	}
	f.from.register(cmd.Flags())
	f.span.register(cmd.Flags())
	f.filter.register(cmd, &f.from)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on with new events as they are logged")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	f.out.register(cmd)
	return cmd
}

func (a *app) listEvents(ctx context.Context, f *logFlags) error {
	src, err := f.from.openLog(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	hold := source.WholeRead
	if f.follow {
		hold = followersHold
	}
	var shown uint64
	err = src.ReadHeld(ctx, hold, func() error { return a.listAfter(ctx, src, f, &shown) })
	if f.follow && ctx.Err() != nil {
		return nil
	}
	return err
}

// listAfter lists the events after the last one that was shown, and keeps that number up to date.
func (a *app) listAfter(ctx context.Context, src *source.Source, f *logFlags, shown *uint64) error {
	first, last, err := f.stretch(ctx, src)
	if err != nil {
		return err
	}
	if *shown > 0 && first > *shown+1 {
		a.printLines("warning: ", fmt.Sprintf("retention has removed the events before %d, so any that match after event %d are left out", first, *shown))
	}
	filter, born, err := f.filter.resolve(ctx, src, f.follow)
	if err != nil {
		return err
	}
	first = min(max(first, born, *shown+1), last+1)
	entries := journal.Read(ctx, src, first, last, filter)
	if f.follow {
		entries = journal.Follow(ctx, src, first, filter)
	}
	counted := func(yield func(journal.Entry, error) bool) {
		for entry, err := range entries {
			*shown = max(*shown, entry.Sequence)
			if !yield(entry, err) {
				return
			}
		}
	}
	if f.out.json {
		return a.writeEntries(counted)
	}
	return a.printEntries(counted)
}

func (f *logFlags) stretch(ctx context.Context, src *source.Source) (first, last uint64, err error) {
	if f.follow {
		return src.Onward(ctx, f.span.since, time.Now())
	}
	return f.span.resolve(ctx, src)
}

func (a *app) writeEntries(entries iter.Seq2[journal.Entry, error]) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	for entry, err := range entries {
		if err != nil {
			return err
		}
		if entry.Filtered { // standard output holds only the events that were asked for
			a.printLines("warning: ", fmt.Sprintf("before event %d, %s", entry.Sequence, entry.Gap))
		} else if err := encoder.Encode(&entry); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func (a *app) printEntries(entries iter.Seq2[journal.Entry, error]) error {
	page, matched := screen.New(a.stdout), false
	for entry, err := range entries {
		if err != nil {
			return err
		}
		if entry.Gap != nil {
			page.Linef(screen.Warn, "%8s  %s", "--", entry.Gap)
		}
		if !entry.Filtered {
			matched = true
			page.Linef(entryStyle(&entry), "%8d  %s  %-10s  %s", entry.Sequence, entry.Time.Format(eventTime), entry.Type, strings.TrimSpace(entry.Summary))
		}
		if err := page.Flush(); err != nil {
			return err
		}
	}
	if !matched {
		a.printLines("note: ", "no event matches")
	}
	return nil
}

func entryStyle(e *journal.Entry) screen.Style {
	switch {
	case e.Decision != nil && e.Decision.Action == eventlog.ActionBind:
		return screen.Good
	case e.Decision != nil, e.Verdict != nil && e.Verdict.Agreement != eventlog.AgreementTop:
		return screen.Warn
	case e.Outcome != nil && e.Outcome.Result != eventlog.ResultDone:
		return screen.Bad
	case e.Epoch != nil:
		return screen.Bold
	}
	return screen.Plain
}
