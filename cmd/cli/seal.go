package cli

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/sealer"
)

// sealFlags are the flags of berth seal.
type sealFlags struct {
	from              fromFlags
	to, listen        string
	keyFiles          []string
	interval, lockFor time.Duration
	acceptBreak       uint64
	once              bool
	out               output
}

func (a *app) sealCommand() *cobra.Command {
	var f sealFlags
	cmd := &cobra.Command{
		Use:   "seal --to ARCHIVE --key FILE",
		Short: "Copy a log to an archive as it grows, and sign it",
		Long: `Seal follows a log, which it only reads. Every minute it stores the new frames and a signed seal in an archive,
and prints a line. It refuses a log that does not extend its last seal. Every command reads the archive as --from,
and 'berth verify --key' checks the seals.

A bucket's endpoint, region and credentials come from the AWS_* variables, as for AWS's own tools.`,
		Example: `  berth seal keygen seal.key
  berth seal --from /var/lib/berth/data --to s3://audit/prod --key seal.key
  berth seal --to archive --key seal.key --once`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.seal(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	f.from.register(flags)
	flags.StringVar(&f.to, "to", "", "store frames and seals in this `archive`: a directory, or s3://BUCKET/PREFIX (required)")
	flags.StringArrayVar(&f.keyFiles, "key", nil, "sign with the private key in this `file`; to change keys, give both for a while (required)")
	registerDuration(flags, &f.interval, "interval", "store a seal after each `duration`; verify expects one a minute, unless given --max-delay (default 1m)")
	registerDuration(flags, &f.lockFor, "lock-for", "in a bucket with Object Lock, lock each file for this `duration` (default the bucket's own rule, else 366d)")
	flags.Uint64Var(&f.acceptBreak, "accept-break", 0, "go on after the refusal in the seal with this `number`, as after a restore or a repair")
	flags.BoolVar(&f.once, "once", false, "seal what the log holds and exit, with status 1 if it is refused")
	flags.StringVar(&f.listen, "listen", "", "serve /metrics and /healthz over plain HTTP at this `address`")
	f.out.register(cmd)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("to"), cmd.MarkFlagRequired("key")))
	cmd.AddCommand(a.keygenCommand())
	return cmd
}

func (a *app) seal(ctx context.Context, f *sealFlags) error {
	if err := f.check(ctx); err != nil {
		return err
	}
	options := sealer.Options{
		Open: f.from.openLog, Interval: f.interval, LockFor: f.lockFor, AcceptBreak: f.acceptBreak,
		Stored: func(s seal.Seal) { a.printSeal(s, f.out) }, Logger: slog.New(slog.NewTextHandler(a.stderr, nil)),
	}
	for _, path := range f.keyFiles {
		key, err := seal.ReadPrivateKey(path)
		if err != nil {
			return errors.Wrap(err, "--key")
		}
		options.Keys = append(options.Keys, key)
	}
	var err error
	options.Archive, err = archive.Open(f.to)
	if err != nil {
		return errors.Wrap(err, "--to")
	}
	defer options.Archive.Close()
	s := sealer.New(options)
	if f.listen != "" {
		stop, err := serveMetrics(ctx, f.listen, s)
		if err != nil {
			return err
		}
		defer stop()
	}
	if !f.once {
		return s.Run(ctx)
	}
	err = s.Once(ctx)
	if errors.Is(err, sealer.ErrRefused) {
		a.printLines("berth: ", err.Error())
		a.printLines("hint: ", errors.FlattenHints(err))
		return errNo
	}
	return err
}

func (f *sealFlags) check(ctx context.Context) error {
	switch {
	case f.to == "":
		return errors.New("--to names no archive")
	case stream.IsDataDir(f.to):
		return errors.WithHint(errors.Newf("--to names the data directory %s", f.to), "Give the archive a directory of its own, out of the scheduler's reach.")
	case len(f.from.more) > 0:
		return errors.New("a sealer follows one log, so --from can be given only once")
	default:
		return f.from.checkAwaitable(ctx)
	}
}

// printSeal ignores a failure, since sealing matters more than its output.
func (a *app) printSeal(s seal.Seal, out output) {
	if out.json {
		_ = json.NewEncoder(a.stdout).Encode(s)
	} else {
		render.Seal(a.stdout, s)
	}
}
