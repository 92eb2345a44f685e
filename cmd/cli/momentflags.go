package cli

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/source"
)

const momentForms = "an event's number, an RFC 3339 time, or how long ago, such as 15m"

// atFlag is --at. Unset, it is the log's end.
type atFlag struct {
	text string
	// Coverage is set by resolve. The answer must show it.
	Coverage *coverage.Coverage
}

func (f *atFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.text, "at", "", "look at the cluster just after this `moment`: "+momentForms+" (default the end of the log)")
}

func (f *atFlag) resolve(ctx context.Context, src *source.Source) (store.Moment, error) {
	now := time.Now()
	moment, err := src.At(ctx, f.text, now)
	if err != nil {
		return moment, err
	}
	f.Coverage, err = coverage.OfMoment(ctx, src, moment, f.text, now)
	return moment, err
}

// rangeFlags are --since and --until.
type rangeFlags struct {
	since, until string
	// follow is for a command to set if it will wait for new events. Such a command takes no --until.
	follow bool
	// Coverage is set by resolve. The answer must show it.
	Coverage *coverage.Coverage
}

func (f *rangeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.since, "since", "", "start at this `moment`: "+momentForms+" (default the start of the log)")
	flags.StringVar(&f.until, "until", "", "stop at this `moment`, given as for --since (default the end of the log)")
}

func (f *rangeFlags) resolve(ctx context.Context, src *source.Source) (first, last uint64, err error) {
	now := time.Now()
	if f.follow {
		first, last, err = src.Onward(ctx, f.since, now)
	} else {
		first, last, err = src.Between(ctx, f.since, f.until, now)
	}
	if err != nil {
		return 0, 0, err
	}
	f.Coverage, err = coverage.OfStretch(ctx, src, first, last, f.since, f.until, now)
	return first, last, err
}

// hintAtMissingHistory adds what the log does not cover, up to a moment, to the error for a pod that it lacks.
// Such a pod may have existed all the same. Any other error, and nil, it returns as it is.
func hintAtMissingHistory(ctx context.Context, src *source.Source, until string, err error) error {
	if !errors.Is(err, explain.ErrNotFound) {
		return err
	}
	searched := rangeFlags{until: until}
	_, _, coverageErr := searched.resolve(ctx, src)
	if coverageErr != nil {
		return errors.CombineErrors(err, coverageErr)
	}
	for _, note := range searched.Coverage.Notes {
		err = errors.WithHint(err, note)
	}
	return err
}

// registerDuration adds a flag for a duration above zero, which may have days.
func registerDuration(flags *pflag.FlagSet, value *time.Duration, name, usage string) {
	flags.Func(name, usage, func(text string) (err error) {
		*value, err = source.ParseAge(text)
		if err == nil && *value == 0 {
			err = errors.New("want more than zero")
		}
		return err
	})
}
