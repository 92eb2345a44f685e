package store

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/projector"
)

// defaultMaxAge is how long history is kept if there is room.
const defaultMaxAge = 30 * 24 * time.Hour

// keptSnapshots stay whatever their age and size, so that one can be lost.
const keptSnapshots = 2

// Retention says how much history is kept. It goes in whole stretches, from one snapshot to the next.
type Retention struct {
	// MaxAge is the age at which events may go. 0 means 30 days.
	MaxAge time.Duration
	// MaxBytes is the size of frames and snapshots above which the oldest go early.
	// With or without it, the log stays within half of its limit.
	MaxBytes int64
	// ArchiveDir, if set, gets a bundle of what is about to go. Nothing goes unless all that can be read is there.
	ArchiveDir string
	// SealerKeys, if set, keep each frame until a sealer with one of these keys has reported a seal that covers it.
	SealerKeys []seal.PublicKey
}

func (r Retention) maxAge() time.Duration { return cmp.Or(r.MaxAge, defaultMaxAge) }

// frameBytes estimates the size of the frames after one, as if all frames had the same size.
func (c catalog) frameBytes(after uint64) int64 {
	if c.bounds.Empty() {
		return 0
	}
	return int64(float64(c.bounds.Bytes) * float64(c.bounds.Last-after) / float64(c.bounds.Last+1-c.bounds.First))
}

// retain removes stretches, oldest first, until the log is young and small enough.
func (k *Keeper) retain(ctx context.Context, acked *ackedState, now time.Time) error {
	cutoff := now.Add(-k.options.Retention.maxAge())
	// One stretch makes room for the frame that waits. The next round sees whether that was enough.
	full := k.options.Full()
	var heaviest *Writer

	// Choosing a snapshot costs too much to do in every round of a wait.
	if !k.upkeep.heldSince.IsZero() {
		waiting := k.waitsForReaders(ctx, now)
		if waiting {
			return nil
		}
	}
	for acked.scan != nil && k.leading.Load() {
		c := k.upkeep.catalog
		status := k.Status()
		needsRoom := full || status.Budget > 0 && status.LogBytes+status.SnapshotBytes > status.Budget
		base, found, err := k.firstSafeStart(ctx, acked, c, k.dueStarts(c, needsRoom, cutoff, now), now)
		if err == nil && !found && full {
			base, found, err = k.snapshotFullLog(ctx, c)
			if isDamage(err) {
				base, found, err = c.firstSoundSnapshot(ctx, k.upkeep.refused, k.removableUpTo())
			}
		}
		if err != nil || !found {
			k.upkeep.heldSince = time.Time{}
			return errors.CombineErrors(err, k.sweep(ctx, c, c.snapshots[0]))
		}
		early := base.time.After(cutoff)
		if early && heaviest == nil {
			heaviest = k.heaviestWriter(ctx, c)
		}
		removed, err := k.purge(ctx, c, base, now)
		if isDamage(err) && base.frame > k.upkeep.refused {
			// A damaged file can be removed whole, with a later stretch, but not in part.
			k.failed("retention passes over a snapshot", err)
			k.upkeep.refused = base.frame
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
		if err := k.measure(ctx, k.upkeep.measured, now); err != nil {
			return err
		}
	}
	return nil
}

// dueStarts returns the snapshots up to which history is due to go, as far as the sealer has stored it.
func (k *Keeper) dueStarts(c catalog, needsRoom bool, cutoff, now time.Time) []snapshotID {
	var due []snapshotID
	for _, id := range c.snapshots[1:max(len(c.snapshots)-keptSnapshots+1, 1)] {
		if id.frame <= k.upkeep.refused || !needsRoom && id.time.After(cutoff) {
			continue
		}
		if id.frame > k.removableUpTo() {
			if needsRoom && len(due) == 0 {
				k.remind(now, "retention waits for the sealer, and scheduling stops if the log fills meanwhile", "sealedFrame", k.upkeep.sealed)
			}
			break
		}
		due = append(due, id)
	}
	return due
}

func (k *Keeper) reportEarlyRemoval(base snapshotID, heaviest Writer) {
	k.mu.Lock()
	k.status.EarlyRemovals++
	k.status.Heaviest = heaviest
	budget := k.status.Budget
	k.mu.Unlock()
	k.logger.Warn("retention removed history before its age, for lack of room",
		"through", base.seq, "time", base.time, "budget", budget, "heaviestWriter", heaviest.String())
}

// snapshotFullLog stores a snapshot a quarter of the way into a log that is full, for the log to begin with.
// Such a log takes no Checkpoint and no Outcome, so to wait for either, as firstSafeStart does, would be to wait for ever.
func (k *Keeper) snapshotFullLog(ctx context.Context, c catalog) (snapshotID, bool, error) {
	start := max(c.snapshots[0].frame, k.upkeep.refused)
	// The newest frame always stays.
	last := min(c.bounds.Last-1, k.removableUpTo())
	if c.bounds.Empty() || last <= start {
		return snapshotID{}, false, nil
	}
	for index := start + (last-start)/4 + 1; index <= last; index++ {
		f, err := k.log.Frame(ctx, index)
		if err != nil {
			return snapshotID{}, false, err
		}
		if f.Count == 0 {
			continue // no event ends in it
		}
		state, err := StateAt(ctx, k.log, f.End().Seq)
		if err != nil {
			return snapshotID{}, false, err
		}
		_, err = takeSnapshot(ctx, k.log, f.End(), state.Entries())
		return snapshotID{frame: index, seq: state.Seq(), time: state.Time()}, err == nil, err
	}
	return snapshotID{}, false, nil
}

// firstSoundSnapshot returns the first snapshot after a frame, up to another, that reads back. A full log begins with it if
// damage keeps snapshotFullLog from folding the frames.
func (c catalog) firstSoundSnapshot(ctx context.Context, after, last uint64) (snapshotID, bool, error) {
	for _, id := range c.snapshots[1:] {
		if id.frame <= after || id.frame > last || id.frame == c.bounds.Last {
			continue
		}
		_, _, err := c.restore(ctx, id)
		if !isDamage(err) {
			return id, err == nil, err
		}
	}
	return snapshotID{}, false, nil
}

// firstSafeStart returns the first snapshot that the log can begin with: its Checkpoint
// is acknowledged, it reads back with that digest, and no open decision comes before it.
func (k *Keeper) firstSafeStart(ctx context.Context, acked *ackedState, c catalog, candidates []snapshotID, now time.Time) (snapshotID, bool, error) {
	if len(candidates) == 0 {
		return snapshotID{}, false, nil
	}
	oldestOpen := End
	sound := k.read(acked, func(entries iter.Seq[projector.Entry]) error {
		for entry := range entries {
			oldestOpen = min(oldestOpen, cmp.Or(entry.OpenDecision(), End))
		}
		return nil
	})
	if !sound {
		return snapshotID{}, false, nil
	}
	for _, id := range candidates {
		if id.seq >= oldestOpen {
			k.remind(now, "retention waits for a decision that is still open", "decision", oldestOpen)
		}
		if id.seq >= oldestOpen || id.seq > acked.at.Seq {
			break
		}
		checkpoint, err := c.checkpointOf(ctx, id)
		if err == nil && checkpoint != nil {
			err = CheckSnapshot(ctx, k.log, checkpoint)
			if err == nil {
				return id, true, nil
			}
		}
		if isDamage(err) {
			k.failed("retention passes over a snapshot", err)
		} else if err != nil {
			return snapshotID{}, false, err
		}
	}
	return snapshotID{}, false, nil
}

// checkpointOf returns nil if the writer that took the snapshot never logged it.
func (c catalog) checkpointOf(ctx context.Context, id snapshotID) (*eventlog.Checkpoint, error) {
	f, err := c.log.Frame(ctx, id.frame)
	if err != nil {
		return nil, err
	}
	for e, err := range eventlog.Events(ctx, c.log, f.End()) {
		if err != nil {
			return nil, err
		}
		// Checkpoints are logged in order.
		if checkpoint, ok := e.Body.(*eventlog.Checkpoint); ok && checkpoint.At >= id.seq {
			if checkpoint.Snapshot != id.String() {
				break
			}
			return checkpoint, nil
		}
	}
	return nil, nil
}

// purge removes the frames up to a snapshot, unless a reader holds them.
func (k *Keeper) purge(ctx context.Context, c catalog, base snapshotID, now time.Time) (removed bool, err error) {
	if dir := k.options.Retention.ArchiveDir; dir != "" {
		a := archiver{catalog: c, dir: dir}
		if err := a.archive(ctx, base); err != nil {
			return false, errors.Wrapf(err, "archiving to %s, without which nothing is removed", dir)
		}
		if a.damage != nil {
			k.failed("the archive lacks a damaged part of the log; it has the rest, and any damaged bytes that were left", a.damage)
		}
	}
	// This comes last, since a reader that begins between it and the removal has to start again.
	waiting := k.waitsForReaders(ctx, now)
	if waiting {
		return false, nil
	}
	return true, k.log.Purge(ctx, base.frame+1)
}

// sweep deletes the snapshots before the one that the log begins with.
func (k *Keeper) sweep(ctx context.Context, c catalog, base snapshotID) error {
	return deleteSnapshots(ctx, k.log, c.blobs, func(id snapshotID) bool { return id.frame < base.frame })
}
