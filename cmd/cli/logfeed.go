package cli

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/feed"
	"github.com/berth-scheduler/berth/replay/source"
)

// feedEvents is listEvents with --cursor or --with-state.
func (a *app) feedEvents(ctx context.Context, src *source.Source, f *logFlags) error {
	if !f.out.json {
		return errors.WithHint(errors.New("--cursor and --with-state are for a feed of JSON lines"), "add -o json")
	}
	options := feed.Options{Cursor: f.cursor, Last: store.End, Follow: f.span.follow, WithState: f.withState, Out: a.stdout}
	options.Warn = func(message string) { a.printLines("warning: ", message) }
	options.First = func() (uint64, error) {
		first, _, err := f.span.resolve(ctx, src)
		if err == nil {
			start, _ := f.span.Coverage.NotesOnEnds()
			a.warn(start)
		}
		return first, err
	}
	err := src.Read(ctx, func() (err error) {
		// A feed is run again and again, so a pod that it names may yet be created.
		options.Filter, _, err = f.filter.resolve(ctx, src, true)
		if err == nil && f.span.until != "" {
			_, options.Last, err = src.Between(ctx, "", f.span.until, time.Now())
		}
		return err
	})
	if err != nil {
		return err
	}
	events, err := feed.Open(options)
	if err != nil {
		return err
	}
	return src.ReadHeld(ctx, f.hold(), func() error { return events.Run(ctx, src) })
}
