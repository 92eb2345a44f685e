package store

import (
	"context"
	"time"
)

// longestHold bounds how long readers, one or many in turn, can put off a removal.
const longestHold = 10 * time.Minute

// waitsForReaders reports whether a removal that is due is put off for a reader that holds the log.
// Scheduling comes first: no reader is waited for once half of the room above the budget is gone.
func (k *Keeper) waitsForReaders(ctx context.Context, now time.Time) bool {
	u := &k.upkeep
	status := k.Status()
	nearlyFull := status.Capacity > 0 && status.LogBytes+status.SnapshotBytes > (status.Budget+status.Capacity)/2
	overdue := !u.heldSince.IsZero() && now.Sub(u.heldSince) > longestHold
	if nearlyFull || overdue || k.options.Full() {
		return false
	}
	held, err := k.options.Held(ctx)
	if err != nil {
		k.remind(now, "retention cannot see whether a reader holds the log, and goes on", "err", err.Error())
	}
	if !held {
		return false
	}
	if u.heldSince.IsZero() {
		u.heldSince = now
	}
	u.sinceMeasured = measureIdle // so that the next round looks again
	return true
}
