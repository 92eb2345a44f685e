package cli

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/source"
)

// sealCheckFlags are --key and its companions, for a command that can check an archive's seals.
type sealCheckFlags struct {
	keys    []string
	options archive.CheckOptions
	// report is set by check, if a key was given.
	report *archive.Report
}

func (f *sealCheckFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.keys, "key", nil, "check the archive's seals with this public `key`, or the one in this file; repeat it for each key that has signed")
	registerDuration(flags, &f.options.MaxDelay, "max-delay", "with --key, accept a seal that was stored up to this `duration` after it was due (default 5m)")
	flags.Func("as-of", "with --key, expect seals only up to this RFC 3339 `time`, as for a copy of an archive (default now)", func(text string) (err error) {
		f.options.AsOf, err = time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return errors.New("want a time such as 2026-03-14T09:26:53Z")
		}
		return nil
	})
}

func (f *sealCheckFlags) check(ctx context.Context, src *source.Source) error {
	options := f.options
	if len(f.keys) == 0 {
		if options.MaxDelay > 0 || !options.AsOf.IsZero() {
			return errors.New("--max-delay and --as-of need --key")
		}
		return nil
	}
	var err error
	options.Keys, err = readPublicKeys(f.keys)
	if err != nil {
		return errors.Wrap(err, "--key")
	}
	f.report, err = src.CheckSeals(ctx, options)
	return err
}

// problem returns what check found wrong, if anything.
func (f *sealCheckFlags) problem() *replay.Problem {
	if f.report == nil || f.report.OK {
		return nil
	}
	p := f.report.Problem
	return &replay.Problem{Message: p.Message, Hint: p.Hint, Frame: p.Frame, Sequence: p.Sequence}
}

// readPublicKeys is not called as flags are parsed, since that error would quote a private key that was given by mistake.
func readPublicKeys(keysOrPaths []string) ([]seal.PublicKey, error) {
	var keys []seal.PublicKey
	for _, keyOrPath := range keysOrPaths {
		key, err := seal.ReadPublicKey(keyOrPath)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
