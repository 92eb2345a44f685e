package store

import (
	"context"
	"math"
	"path"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

// SnapshotFrame returns the frame of the snapshot that a blob is a part of, or 0 if it is no part of one.
// completes is true of the blob that is written last, which is also the last by name.
func SnapshotFrame(blob string) (frame uint64, completes bool) {
	id, ok := idOfBlob(blob)
	if !ok {
		return 0, false
	}
	return id.frame, path.Ext(blob) == stateBlob
}

// removableUpTo returns the last frame that the sealer lets retention remove.
func (k *Keeper) removableUpTo() uint64 {
	if len(k.options.Retention.SealerKeys) == 0 {
		return math.MaxUint64
	}
	return k.upkeep.sealed
}

// measureSealed takes in the seals that the sealer has reported. Only the signature and the log's own chain vouch for a
// report, so neither another reader nor the seals of another log can make retention remove anything.
func (k *Keeper) measureSealed(ctx context.Context, c catalog, now time.Time) {
	keys := k.options.Retention.SealerKeys
	if len(keys) == 0 {
		return
	}
	u := &k.upkeep
	if c.bounds.Generation != u.catalog.bounds.Generation {
		u.sealed = 0 // After a lost tail, frame numbers are used again.
	}
	reports, err := k.options.Seals(ctx)
	if err != nil {
		k.remind(now, "retention cannot see what the sealer has stored, and waits", "err", err.Error())
	}
	var newest time.Time
	for _, report := range reports {
		s, err := seal.Parse(report)
		if err != nil || !slices.ContainsFunc(keys, s.SignedBy) {
			k.remind(now, "retention ignores a sealer whose seals no --sealer-key has signed")
			continue
		}
		if !c.reaches(ctx, s.End) {
			continue
		}
		u.sealed = max(u.sealed, s.End.Frame)
		if s.Refusal == nil && s.Time.After(newest) {
			newest = s.Time
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.status.UnsealedBytes = c.frameBytes(min(max(u.sealed, c.bounds.First-1), c.bounds.Last))
	if newest.After(k.status.LastSeal) {
		k.status.LastSeal = newest
	}
}

// reaches is holds for any position. A position that cannot be checked just now does not count.
func (c catalog) reaches(ctx context.Context, p eventlog.Position) bool {
	if p.Frame+1 < c.bounds.First {
		return false
	}
	// The log may have grown since the catalog was read, so a frame beyond its end is looked for too.
	onChain, err := c.holds(ctx, p)
	return err == nil && onChain
}
