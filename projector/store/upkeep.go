package store

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// The intervals of upkeep, in rounds.
const (
	measureBusy = 5  // between two measurements of the log, while frames arrive
	measureIdle = 60 // the same, while none does
	retryAfter  = 15 // after a failure

	// Retention removes whole stretches, so each is at most this share of the age and size allowed.
	stretchShare = 8
	// maxStretchAge bounds how long a quiet log outlives its retention.
	maxStretchAge = 24 * time.Hour

	littleRoom = 128 << 20
	warnEvery  = 10 * time.Minute
)

// upkeep is what a Keeper remembers between rounds.
type upkeep struct {
	loaded        bool
	wait          int               // the rounds that are left to sit out after a failure
	sinceMeasured int               // the rounds since the log was last measured
	measured      eventlog.Position // where the log ended then
	catalog       catalog           // what it held then
	began         time.Time         // of the oldest frame
	// stretchStart is the size that the log had at the newest snapshot, less what was purged since.
	stretchStart int64
	// refused is the frame of the last snapshot up to which damage kept the log from being purged.
	refused uint64
	// sealed is the last frame that the sealer is known to have stored.
	sealed uint64
	// heldSince is when a removal was first put off for a reader, if one is.
	heldSince time.Time

	// warned has the time at which remind last logged each message.
	warned map[string]time.Time
}

// round runs once in each interval. It commits the pending changes to bbolt, and then does whatever upkeep is due.
func (k *Keeper) round(ctx context.Context, now time.Time) {
	u := &k.upkeep
	if !u.loaded {
		return
	}
	at := k.flush()
	u.sinceMeasured++
	if u.wait > 0 {
		u.wait--
		return
	}
	if err := k.maintain(ctx, at, now); err != nil && ctx.Err() == nil {
		k.failed("the upkeep of the log failed, and will be tried again", err)
		u.wait = retryAfter
	}
}

// maintain goes on without a cache, since a full disk takes the cache just when retention is needed.
func (k *Keeper) maintain(ctx context.Context, at eventlog.Position, now time.Time) error {
	acked, err := k.acknowledged(ctx, at)
	return errors.Join(errors.Wrap(err, "rebuilding the state cache"), k.runDueWork(ctx, &acked, at, now))
}

// runDueWork surveys the log, takes a snapshot and applies retention, as each is due.
func (k *Keeper) runDueWork(ctx context.Context, acked *ackedState, at eventlog.Position, now time.Time) error {
	u := &k.upkeep
	// A long log costs more to measure, and grows less in proportion.
	busy := measureBusy + len(u.catalog.blobs)/100
	due := u.catalog.log == nil || k.options.Full() || u.sinceMeasured >= measureIdle || u.sinceMeasured >= busy && at != u.measured
	due = due || k.leading.Load() && k.snapshotDue(at, now)
	if !due {
		return nil
	}
	if err := k.measure(ctx, at, now); err != nil || !k.leading.Load() || acked.scan == nil {
		return err
	}
	// Retention runs even if the snapshot failed, since it may have failed for lack of room.
	var err error
	if k.snapshotDue(at, now) {
		err = errors.Wrap(k.snapshot(ctx, acked, now), "taking a snapshot")
	}
	return errors.Join(err, errors.Wrap(k.retain(ctx, acked, now), "applying retention"))
}

// measure measures the log, and warns well before it is full.
func (k *Keeper) measure(ctx context.Context, at eventlog.Position, now time.Time) error {
	u := &k.upkeep
	c, err := readCatalog(ctx, k.log)
	if err != nil {
		return err
	}
	if !c.bounds.Empty() && (u.began.IsZero() || c.bounds.First != u.catalog.bounds.First) {
		first, err := k.log.Frame(ctx, c.bounds.First)
		if err != nil && !isDamage(err) {
			return err
		}
		// A damaged frame has no time, and only retention can get rid of it.
		u.began = cmp.Or(first.Time, c.snapshots[0].time, now)
	}
	room, err := k.options.Room(ctx)
	if err != nil {
		return err
	}
	if u.catalog.log == nil || c.newest() != u.catalog.newest() || c.bounds.First != u.catalog.bounds.First {
		u.stretchStart = c.bounds.Bytes - c.frameBytes(c.newest().frame)
	}
	k.measureSealed(ctx, c, now)
	u.catalog = c
	u.measured = at
	u.sinceMeasured = 0

	oldest := c.snapshots[0].moment()
	if oldest.Seq == 0 && !c.bounds.Empty() {
		oldest = Moment{Seq: 1, Time: u.began}
	}
	used := c.bounds.Bytes + c.blobBytes()
	k.budget.update(used, room)
	k.mu.Lock()
	s := &k.status
	s.LogBytes = c.bounds.Bytes
	s.SnapshotBytes = used - c.bounds.Bytes
	s.Capacity = room.Capacity
	s.Budget = k.budget.within(k.options.Retention.MaxBytes)
	s.Oldest = oldest
	s.Snapshot = c.newest().moment()
	k.mu.Unlock()

	if room.Capacity > 0 && (used > room.Capacity/10*7 || room.Capacity-used < littleRoom) {
		k.remind(now, "the log is running out of room, and scheduling stops when it is full: enlarge or clear its volume",
			"bytes", used, "capacity", room.Capacity)
	}
	return nil
}

// remind logs a warning whose cause lasts, at most once in warnEvery.
func (k *Keeper) remind(now time.Time, message string, args ...any) {
	if now.Sub(k.upkeep.warned[message]) >= warnEvery {
		k.upkeep.warned[message] = now
		k.logger.Warn(message, args...)
	}
}

func (k *Keeper) snapshotDue(at eventlog.Position, now time.Time) bool {
	u := &k.upkeep
	last := u.catalog.newest()
	// A snapshot's own Checkpoint is no reason for the next, so an idle cluster writes nothing.
	if at.Seq <= last.seq+1 {
		return false
	}
	every := uint64(defaultSnapshotEvery)
	if k.cache != nil {
		every = max(every, k.cache.meta.count)
	}
	maxAge := min(k.options.Retention.maxAge()/stretchShare, maxStretchAge)
	budget := k.Status().Budget
	long := at.Seq-last.seq >= cmp.Or(k.options.SnapshotEvery, every)
	old := !u.began.IsZero() && now.Sub(cmp.Or(last.time, u.began)) >= maxAge
	large := budget > 0 && u.catalog.bounds.Bytes-u.stretchStart >= budget/stretchShare
	return long || old || large
}

// snapshot stores the acknowledged state, which costs the writer nothing to read.
func (k *Keeper) snapshot(ctx context.Context, acked *ackedState, now time.Time) error {
	var s snapshot
	at := acked.at
	sound := k.read(acked, func(entries iter.Seq[projector.Entry]) (err error) {
		s, err = newSnapshot(at, entries)
		return err
	})
	if !sound {
		return nil
	}
	checkpoint, err := putSnapshot(ctx, k.log, s)
	if err != nil {
		return err
	}
	select {
	case k.checkpoints <- checkpoint:
	default: // the writer is stuck; the snapshot still serves readers
	}
	return k.measure(ctx, at, now)
}
