package live

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// describeBreak returns what the Epoch after a position must say about a repair, a restore or a lost tail.
func (r *replica) describeBreak(ctx context.Context, state *projector.State, position eventlog.Position) (string, error) {
	_, lastEpoch := state.Epoch()
	lost, err := r.log.LostTail(ctx, lastEpoch)
	if err != nil {
		return "", err
	}
	if lost != "" {
		// This must come before the next frame, or they would pass for snapshots of the frames that take those numbers.
		err := r.whenLogIsUp(ctx, func() error { return store.DeleteSnapshotsAfter(ctx, r.log, position) })
		if err != nil {
			return "", errors.Wrap(err, "deleting the snapshots of the log's lost tail")
		}
	}
	breaks := slices.DeleteFunc([]string{r.log.Break(position), lost}, func(text string) bool { return text == "" })
	return strings.Join(breaks, "; "), nil
}
