package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

type repairFlags struct {
	storage           storageFlags
	newStream, reason string
}

func (a *app) repairCommand() *cobra.Command {
	var f repairFlags
	var out output
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Set a damaged log aside and start a new one",
		Long: `Repair finds where a log is damaged, keeps that log as it is, and starts an empty one that records the break.
Stop the scheduler first. When it starts again, it records the cluster anew.

In a data directory, the damaged log moves to a subdirectory. On an external NATS, the new log needs a stream
that does not exist yet: give --new-stream, or, if NATS has lost its quorum, the URL of a new NATS cluster.`,
		Example: `  berth repair
  berth repair --nats-url nats://nats:4222 --new-stream BERTH2
  berth repair --nats-url nats://new-nats:4222 --reason 'NATS lost its quorum'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := f.storage.options()
			if f.newStream != "" && options.Remote.URL == "" {
				return errors.New("--new-stream needs --nats-url")
			}
			cause, err := f.describeBreak(cmd.Context(), options)
			if err != nil {
				return err
			}
			if f.newStream != "" {
				options.Remote.Stream = f.newStream
			}
			done, err := a.replaceLog(cmd.Context(), options, stream.Origin{Break: cause}, func(*stream.Stream) error { return nil })
			if errors.Is(err, stream.ErrOccupied) {
				return errors.WithHint(err, "Give --new-stream a new name, and then give the scheduler that name as --nats-stream.")
			}
			if err != nil {
				return err
			}
			return done.print(a.stdout, out, "Started a new chain in")
		},
	}
	f.storage.register(cmd.Flags())
	cmd.Flags().StringVar(&f.newStream, "new-stream", "", "on an external NATS, start the new log in a stream with this `name`")
	cmd.Flags().StringVar(&f.reason, "reason", "", "start a new log even if no damage is found, and record this `text` as the reason")
	out.register(cmd)
	return cmd
}

// describeBreak reads the old log for what the new one is to say about it.
func (f *repairFlags) describeBreak(ctx context.Context, options stream.Options) (string, error) {
	if options.Remote.URL == "" && !stream.IsDataDir(options.Dir) {
		return "", errors.WithHint(errors.Newf("there is no log at %s", options.Dir), "Give the scheduler's --data-dir or --nats-url.")
	}
	last, end, err := checkStored(ctx, options)
	var parts []string
	if f.reason != "" {
		parts = append(parts, f.reason)
	}
	const insist = "To start a new chain all the same, say why with --reason."
	switch {
	case ctx.Err() != nil:
		return "", errors.WithStack(ctx.Err())
	case errors.Is(err, stream.ErrInUse):
		return "", err
	case errors.HasType(err, &eventlog.Damage{}):
		parts = append(parts, err.Error())
	case f.reason == "" && err == nil:
		return "", errors.WithHint(errors.Newf("no damage was found in %s, up to event %d", options, last.Seq), insist)
	case f.reason == "":
		return "", errors.WithHint(err, insist)
	case err != nil:
		parts = append(parts, "the former log could not be read: "+err.Error())
	}
	if last.Seq > 0 {
		parts = append(parts, fmt.Sprintf("the former log (%s) was sound up to %s, hash %s", options, last, end.Hash))
	}
	return strings.Join(parts, "; "), nil
}

func checkStored(ctx context.Context, options stream.Options) (last store.Moment, end eventlog.Position, err error) {
	var log stream.Reader
	if options.Remote.URL != "" {
		log, err = stream.ReadRemote(ctx, options.Remote)
	} else {
		log, err = stream.ReadDir(ctx, options.Dir)
	}
	if err != nil {
		return last, end, err
	}
	last, end, err = store.Check(ctx, log)
	err = errors.CombineErrors(err, log.Close())
	if err != nil || options.Remote.URL != "" {
		return last, end, err
	}
	// Sound frames are safe to start a server on, and only the server can tell that its own files are damaged.
	writer, err := stream.Open(ctx, options)
	if err != nil {
		return last, end, err
	}
	return last, end, writer.Close()
}
