package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// DefaultMaxAge is how long history is kept if there is room.
const DefaultMaxAge = 30 * 24 * time.Hour

// keptSnapshots stay whatever their age and size, so that one can be lost.
const keptSnapshots = 2

// Retention says how much history is kept. It goes in whole stretches, from one snapshot to the next.
type Retention struct {
	// MaxAge is the age at which events may go. 0 means DefaultMaxAge.
	MaxAge time.Duration
	// MaxBytes is the size of frames and snapshots above which the oldest go early.
	// With or without it, the log stays within half of its limit.
	MaxBytes int64
	// ArchiveDir, if set, gets a bundle of what is about to go. Nothing goes unless that succeeds.
	ArchiveDir string
}

func (r Retention) maxAge() time.Duration { return cmp.Or(r.MaxAge, DefaultMaxAge) }

// frameBytes estimates the size of the frames after one, taking them all to be of a size.
func (c catalog) frameBytes(after uint64) int64 {
	if c.bounds.Empty() {
		return 0
	}
	return int64(float64(c.bounds.Bytes) * float64(c.bounds.Last-after) / float64(c.bounds.Last+1-c.bounds.First))
}

// retain removes stretches, oldest first, until the log is young and small enough.
func (k *Keeper) retain(ctx context.Context, v *view, now time.Time) error {
	cutoff := now.Add(-k.options.Retention.maxAge())
	// One stretch makes room for the frame that waits. The next round sees whether that was enough.
	full := k.options.Full()
	var heaviest *Writer
	var refused uint64 // the frame of the last snapshot up to which damage kept the log from being purged
	// Choosing a snapshot costs too much to do in every round of a wait.
	if !k.upkeep.heldSince.IsZero() && k.waitsForReaders(ctx, now) {
		return nil
	}
	for v.scan != nil && k.leading.Load() {
		c, status := k.upkeep.catalog, k.Status()
		tooLarge := status.Budget > 0 && status.LogBytes+status.SnapshotBytes > status.Budget
		candidates := c.marks[1:max(len(c.marks)-keptSnapshots+1, 1)]
		if !tooLarge && !full {
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(m mark) bool { return m.time.After(cutoff) })
		}
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(m mark) bool { return m.frame <= refused })
		base, found, err := k.firstReliable(ctx, v, c, candidates, now)
		if err == nil && !found && full {
			base, found, err = k.snapshotOfThePast(ctx, c)
		}
		if err != nil || !found {
			k.upkeep.heldSince = time.Time{}
			return errors.CombineErrors(err, k.sweep(ctx, c, c.marks[0]))
		}
		early := base.time.After(cutoff)
		if early && heaviest == nil {
			heaviest = k.heaviestWriter(ctx, c)
		}
		removed, err := k.purge(ctx, c, base, now)
		if isDamage(err) && base.frame > refused {
			// A damaged file can be removed whole, with a later stretch, but not in part.
			k.failed("retention passes over a snapshot", err)
			refused = base.frame
			continue
		}
		if err != nil || !removed {
			return err
		}
		if early {
			k.reportEarlyRemoval(base, *heaviest)
		} else {
			k.logger.Info("retention removed history", "through", base.seq, "time", base.time)
		}
		if full || !early {
			k.budget.release()
		}
		full = false
		if err := k.sweep(ctx, c, base); err != nil {
			return err
		}
		if err := k.survey(ctx, k.upkeep.surveyed, now); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) reportEarlyRemoval(base mark, heaviest Writer) {
	k.mu.Lock()
	k.status.EarlyRemovals++
	k.status.Heaviest = heaviest
	budget := k.status.Budget
	k.mu.Unlock()
	k.logger.Warn("retention removed history before its age, for lack of room",
		"through", base.seq, "time", base.time, "budget", budget, "heaviestWriter", heaviest.String())
}

// snapshotOfThePast stores a snapshot a quarter of the way into a log that is full, for the log to begin with.
// Such a log takes no Checkpoint and no Outcome, so to wait for either, as firstReliable does, would be to wait for ever.
func (k *Keeper) snapshotOfThePast(ctx context.Context, c catalog) (mark, bool, error) {
	start := c.marks[0].frame
	// The newest frame always stays.
	for index := start + (c.bounds.Last-start)/4 + 1; index < c.bounds.Last; index++ {
		f, err := k.log.Frame(ctx, index)
		if err != nil {
			return mark{}, false, err
		}
		if f.Count == 0 {
			continue // no event ends in it
		}
		state, err := StateAt(ctx, k.log, f.End().Seq)
		if err != nil {
			return mark{}, false, err
		}
		_, err = TakeSnapshot(ctx, k.log, f.End(), state.Entries())
		return mark{frame: index, seq: state.Seq(), time: state.Time()}, err == nil, err
	}
	return mark{}, false, nil
}

// firstReliable returns the first snapshot that the log can begin with: its Checkpoint
// is acknowledged, it reads back with that digest, and no open decision comes before it.
func (k *Keeper) firstReliable(ctx context.Context, v *view, c catalog, candidates []mark, now time.Time) (mark, bool, error) {
	if len(candidates) == 0 {
		return mark{}, false, nil
	}
	oldestOpen := End
	if !k.read(v, func(entries iter.Seq[projector.Entry]) error {
		for entry := range entries {
			oldestOpen = min(oldestOpen, cmp.Or(entry.OpenDecision(), End))
		}
		return nil
	}) {
		return mark{}, false, nil
	}
	for _, m := range candidates {
		if m.seq >= oldestOpen && k.upkeep.openWarning.due(now) {
			k.logger.Warn("retention waits for a decision that is still open", "decision", oldestOpen)
		}
		if m.seq >= oldestOpen || m.seq > v.at.Seq {
			break
		}
		checkpoint, err := c.checkpointOf(ctx, m)
		if err == nil && checkpoint != nil {
			if err = CheckSnapshot(ctx, k.log, checkpoint); err == nil {
				return m, true, nil
			}
		}
		if isDamage(err) {
			k.failed("retention passes over a snapshot", err)
		} else if err != nil {
			return mark{}, false, err
		}
	}
	return mark{}, false, nil
}

// checkpointOf returns nil if the writer that took the snapshot never logged it.
func (c catalog) checkpointOf(ctx context.Context, m mark) (*eventlog.Checkpoint, error) {
	f, err := c.log.Frame(ctx, m.frame)
	if err != nil {
		return nil, err
	}
	for e, err := range eventlog.Events(ctx, c.log, f.End()) {
		if err != nil {
			return nil, err
		}
		// Checkpoints are logged in order.
		if checkpoint, ok := e.Body.(*eventlog.Checkpoint); ok && checkpoint.At >= m.seq {
			if checkpoint.Snapshot != m.String() {
				break
			}
			return checkpoint, nil
		}
	}
	return nil, nil
}

// purge removes the frames up to a snapshot, unless a reader holds them.
func (k *Keeper) purge(ctx context.Context, c catalog, base mark, now time.Time) (removed bool, err error) {
	if dir := k.options.Retention.ArchiveDir; dir != "" {
		if err := c.archive(ctx, dir, base); err != nil {
			return false, errors.Wrapf(err, "archiving to %s, without which nothing is removed", dir)
		}
	}
	// This comes last, since a reader that begins between it and the removal has to start again.
	if k.waitsForReaders(ctx, now) {
		return false, nil
	}
	return true, k.log.Purge(ctx, base.frame+1)
}

// sweep deletes the snapshots before the one that the log begins with.
func (k *Keeper) sweep(ctx context.Context, c catalog, base mark) error {
	for _, blob := range c.blobs {
		if m, ok := markOfBlob(blob.Name); ok && m.frame < base.frame {
			if err := k.log.DeleteBlob(ctx, blob.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
