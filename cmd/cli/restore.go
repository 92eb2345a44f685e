package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
)

// replaceTimeout bounds the wait for an external NATS, for which the scheduler itself would wait for ever.
const replaceTimeout = time.Minute

// replacement is what restore and repair report.
type replacement struct {
	Log   string `json:"log"`
	Aside string `json:"aside,omitempty"`
	Break string `json:"break"`
}

func (a *app) restoreCommand() *cobra.Command {
	var storage storageFlags
	var force bool
	var out output
	cmd := &cobra.Command{
		Use:   "restore BUNDLE",
		Short: "Put a backup in the place of a log",
		Long: `Restore checks a bundle and makes it the log of a data directory, or of a new stream on an external NATS.
Stop the scheduler first. When it starts again, it goes on from the end of the bundle, records that the log was
restored, and catches up with the cluster.`,
		Example: `  berth restore berth.bundle --force
  berth restore berth.bundle --nats-url nats://nats:4222 --nats-stream BERTH2`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := storage.options()
			if options.Remote.URL == "" && stream.HasLog(options.Dir) && !force {
				return errors.WithHint(errors.Newf("%s has a log already", options.Dir), "Give --force to move that log aside.")
			}
			done, err := a.restore(cmd.Context(), args[0], options)
			if errors.Is(err, stream.ErrOccupied) {
				return errors.WithHint(err, "Give --nats-stream a new name, and then give the scheduler that name too.")
			}
			if err != nil {
				return err
			}
			return done.print(a.stdout, out, "Restored the log in")
		},
	}
	storage.register(cmd.Flags())
	cmd.Flags().BoolVar(&force, "force", false, "if the data directory has a log already, move that log aside")
	out.register(cmd)
	return cmd
}

func (a *app) restore(ctx context.Context, path string, options stream.Options) (replacement, error) {
	backup, err := bundle.Open(path)
	if err != nil {
		return replacement{}, err
	}
	defer func() { _ = backup.Close() }()
	last, end, err := store.Check(ctx, backup)
	if err != nil {
		return replacement{}, errors.Wrapf(err, "%s", path)
	}
	origin := stream.Origin{Start: backup.Start(), End: end,
		Break: fmt.Sprintf("restored from a backup that ends at %s; whatever was logged after that is not in this log", last)}
	return a.replaceLog(ctx, options, origin, func(log *stream.Stream) error { return store.Copy(ctx, log, backup) })
}

func (a *app) replaceLog(ctx context.Context, options stream.Options, origin stream.Origin, fill func(*stream.Stream) error) (replacement, error) {
	options.Logger = a.warningLogger()
	if options.Remote.URL != "" {
		// The schedulers' own directories learn of the change from the stream.
		options.Dir = ""
	}
	opening, cancel := context.WithTimeout(ctx, replaceTimeout)
	defer cancel()
	log, err := stream.Replace(opening, options, origin)
	if err != nil {
		return replacement{}, err
	}
	err = fill(log)
	if err == nil {
		err = eventlog.CheckHead(ctx, log)
	}
	return replacement{Log: log.String(), Aside: log.Aside(), Break: origin.Break}, errors.CombineErrors(err, log.Close())
}

func (r replacement) print(w io.Writer, out output, did string) error {
	if out.json {
		return writeJSON(w, r)
	}
	fmt.Fprintf(w, "%s %s.\nThe next Epoch records: %s\n", did, text.Safe(r.Log), text.Safe(r.Break))
	if r.Aside != "" {
		fmt.Fprintf(w, "The former log is kept, and can be read with --from %s\n", text.Safe(r.Aside))
	}
	return nil
}
