package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

// followersHold lets --follow get past the oldest events. It never ends, so it cannot hold the log throughout.
const followersHold = 5 * time.Second

type logFlags struct {
	from      fromFlags
	span      rangeFlags
	filter    logFilterFlags
	cursor    string
	withState bool
	out       output
}

func (a *app) logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the events of a log",
		Long: `Log lists the events that match every filter that you give, and the stretches in which nothing was recording.
With -o json, each event is one line of JSON that includes the object that it is about.
With --cursor, those lines are a feed that goes on where it left off, even after a crash, and gives each event at least once.`,
		Example: `  berth log --node n2 --since 1h
  berth log --pod deploy/checkout -n shop
  berth log -l app=web --node 'gpu-*'
  berth log -f -o json --cursor siem.cursor >> events.jsonl`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("cursor") && f.cursor == "" {
				return errors.New("--cursor names no file")
			}
			return a.listEvents(cmd.Context(), &f)
		},
	}
	f.from.register(cmd.Flags())
	f.span.register(cmd.Flags())
	f.filter.register(cmd, &f.from)
	cmd.Flags().BoolVarP(&f.span.follow, "follow", "f", false, "keep running, and list new events as they are logged")
	cmd.Flags().StringVar(&f.cursor, "cursor", "", "keep the place in this `file`; if it exists, go on from there and not from --since")
	cmd.Flags().BoolVar(&f.withState, "with-state", false, "begin with the objects as they stood before the first event")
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
	if f.cursor != "" || f.withState {
		err = a.feedEvents(ctx, src, f)
	} else {
		var shown uint64
		err = src.ReadHeld(ctx, f.hold(), func() error { return a.listAfter(ctx, src, f, &shown) })
	}
	if f.span.follow && ctx.Err() != nil {
		return nil
	}
	return err
}

func (f *logFlags) hold() time.Duration {
	if f.span.follow {
		return followersHold
	}
	return source.WholeRead
}

// listAfter lists the events after the last one that was shown, and keeps that number up to date.
func (a *app) listAfter(ctx context.Context, src *source.Source, f *logFlags, shown *uint64) error {
	first, last, err := f.span.resolve(ctx, src)
	if err != nil {
		return err
	}
	if *shown > 0 && first > *shown+1 {
		a.printLines("warning: ", fmt.Sprintf("retention has removed the events before %d, so any that match after event %d are left out", first, *shown))
	}
	only, born, err := f.filter.resolve(ctx, src, f.span.follow)
	if err != nil {
		return err
	}
	first = min(max(first, born, *shown+1), last+1)
	entries := journal.Read(ctx, src, first, last, only)
	if f.span.follow {
		entries = journal.Follow(ctx, src, first, only)
	}
	counted := func(yield func(journal.Entry, error) bool) {
		for entry, err := range entries {
			*shown = max(*shown, entry.Sequence)
			if !yield(entry, err) {
				return
			}
		}
	}
	start, end := f.span.Coverage.NotesOnEnds()
	if f.span.follow {
		end = nil // it waits for what comes after the end
	}
	if f.out.json {
		a.warn(slices.Concat(start, end)) // Standard output holds only the events that were asked for.
		return a.writeEntries(counted, f.span.Coverage)
	}
	matched, err := render.Entries(a.stdout, start, counted, end)
	if err == nil && !matched {
		a.printLines("note: ", "no event matches")
	}
	return err
}

// writeEntries puts the coverage on the first line, if it has anything to say.
func (a *app) writeEntries(entries iter.Seq2[journal.Entry, error], covered *coverage.Coverage) error {
	encoder := jsonLines(a.stdout)
	coverageDue := len(covered.Notes) > 0
	for entry, err := range entries {
		if err != nil {
			return err
		}
		if entry.Filtered {
			a.printLines("warning: ", entry.GapWarning())
			continue
		}
		if coverageDue {
			entry.Coverage = covered
			coverageDue = false
		}
		if err := encoder.Encode(&entry); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}
