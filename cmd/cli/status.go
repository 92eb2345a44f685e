package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

func (a *app) statusCommand() *cobra.Command {
	var from fromFlags
	var out output
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Print how far back a log reaches, and how large it is",
		Long: `Status prints the oldest and newest moments that a log holds, its size, and which scheduler last wrote to it.
It also prints the head, which is the hash at the end of the log, and a digest of the cluster's state there.
Keep the head somewhere else, and 'berth verify --head' can later show that the log up to it is unchanged.`,
		Example: `  berth status
  berth status --from incident.bundle -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			status, err := askLog(ctx, &from, func(src *source.Source) (*render.LogStatus, error) { return statusOf(ctx, src) })
			if err != nil {
				return err
			}
			if out.json {
				return writeJSON(a.stdout, status)
			}
			return render.Status(a.stdout, status)
		},
	}
	from.register(cmd.Flags())
	out.register(cmd)
	return cmd
}

func statusOf(ctx context.Context, src *source.Source) (*render.LogStatus, error) {
	if err := eventlog.CheckHead(ctx, src.Log); err != nil {
		return nil, err
	}
	r, err := store.RangeOf(ctx, src.Log)
	if err != nil {
		return nil, err
	}
	state, err := store.StateAt(ctx, src.Log, r.Newest.Seq)
	if err != nil {
		return nil, err
	}
	bounds, err := src.Log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	liveness, err := coverage.LivenessOf(ctx, src, r.Newest.Seq)
	if err != nil {
		return nil, err
	}
	s := &render.LogStatus{
		Source: src.Name, Liveness: liveness, Range: r, Head: bounds.Head, Frames: bounds.Last + 1 - bounds.First,
		LogBytes: bounds.Bytes, Digest: state.Digest(), OpenDecisions: state.OpenCount(),
	}
	s.Epoch, _ = state.Epoch()
	// The head shown is that of the digest, though a live log has moved on.
	if r.Newest.Seq > 0 && !bounds.Empty() {
		f, err := eventlog.Locate(ctx, src.Log, r.Newest.Seq)
		if err != nil {
			return nil, err
		}
		s.Head = f.End()
	}
	blobs, err := src.Log.Blobs(ctx)
	for _, blob := range blobs {
		s.SnapshotBytes += blob.Size
	}
	return s, err
}
