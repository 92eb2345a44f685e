package live

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// prepareBreak returns what the Epoch after a position must say about a repair, a restore or a lost tail.
func (r *replica) prepareBreak(ctx context.Context, state *projector.State, position eventlog.Position) (string, error) {
	_, lastEpoch := state.Epoch()
	lost, err := r.log.LostTail(ctx, lastEpoch)
	if err != nil {
		return "", err
	}
	if lost != "" {
		if err := r.dropLostSnapshots(ctx, position); err != nil {
			return "", errors.Wrap(err, "deleting the snapshots of the log's lost tail")
		}
	}
	breaks := slices.DeleteFunc([]string{r.log.Break(position), lost}, func(text string) bool { return text == "" })
	return strings.Join(breaks, "; "), nil
}

// dropLostSnapshots must come before the next frame, or they would pass for snapshots of the frames that take those numbers.
func (r *replica) dropLostSnapshots(ctx context.Context, end eventlog.Position) error {
	for {
		err := store.DeleteSnapshotsAfter(ctx, r.log, end)
		if !stream.Unavailable(err) {
			return err
		}
		r.logger.Warn("waiting for the log", "err", err.Error())
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}
