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
	surveyBusy = 5  // while frames arrive
	surveyIdle = 60 // while none does
	retryAfter = 15

	// Retention removes whole stretches, so each is at most this share of the age and size allowed.
	stretchShare = 8
	// maxStretchAge bounds how long a quiet log outlives its retention.
	maxStretchAge = 24 * time.Hour

	littleRoom = 128 << 20
	warnEvery  = 10 * time.Minute
)

// upkeep is what a Keeper remembers between rounds.
type upkeep struct {
	loaded bool
	// wait is the rounds to sit out after a failure, and sinceSurvey those since the log was last measured.
	wait, sinceSurvey int
	surveyed          eventlog.Position
	catalog           catalog
	began             time.Time // of the oldest frame
	// stretchStart is the size that the log had at the newest snapshot, less what was purged since.
	stretchStart int64
	// heldSince is when a removal was first put off for a reader, if one is.
	heldSince time.Time

	roomWarning, openWarning, holdWarning reminder
}

func (k *Keeper) round(ctx context.Context, now time.Time) {
	u := &k.upkeep
	if !u.loaded {
		return
	}
	at := k.flush()
	if u.sinceSurvey++; u.wait > 0 {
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
	v, err := k.acknowledged(ctx, at)
	return errors.Join(errors.Wrap(err, "rebuilding the state cache"), k.tend(ctx, &v, at, now))
}

// tend surveys the log, takes a snapshot and applies retention, as each is due.
func (k *Keeper) tend(ctx context.Context, v *view, at eventlog.Position, now time.Time) error {
	u := &k.upkeep
	// A long log costs more to measure, and grows less in proportion.
	busy := surveyBusy + len(u.catalog.blobs)/100
	due := u.catalog.log == nil || k.options.Full() || u.sinceSurvey >= surveyIdle || u.sinceSurvey >= busy && at != u.surveyed
	if !due && (!k.leading.Load() || !k.snapshotDue(at, now)) {
		return nil
	}
	if err := k.survey(ctx, at, now); err != nil || !k.leading.Load() || v.scan == nil {
		return err
	}
	// Retention runs even if the snapshot failed, since it may have failed for lack of room.
	var err error
	if k.snapshotDue(at, now) {
		err = errors.Wrap(k.snapshot(ctx, v, now), "taking a snapshot")
	}
	return errors.Join(err, errors.Wrap(k.retain(ctx, v, now), "applying retention"))
}

// survey measures the log, and warns well before it is full.
func (k *Keeper) survey(ctx context.Context, at eventlog.Position, now time.Time) error {
	u := &k.upkeep
	c, err := readCatalog(ctx, k.log)
	if err != nil {
		return err
	}
	if !c.bounds.Empty() && (u.began.IsZero() || c.bounds.First != u.catalog.bounds.First) {
		first, err := k.log.Frame(ctx, c.bounds.First)
		if err != nil {
			return err
		}
		u.began = first.Time
	}
	room, err := k.options.Room(ctx)
	if err != nil {
		return err
	}
	if u.catalog.log == nil || c.newest() != u.catalog.newest() || c.bounds.First != u.catalog.bounds.First {
		u.stretchStart = c.bounds.Bytes - c.frameBytes(c.newest().frame)
	}
	u.catalog, u.surveyed, u.sinceSurvey = c, at, 0

	oldest := Moment{c.marks[0].seq, c.marks[0].time}
	if oldest.Seq == 0 && !c.bounds.Empty() {
		oldest = Moment{1, u.began}
	}
	used, capacity := c.bounds.Bytes+c.blobBytes(0), room.Capacity
	k.budget.update(used, room)
	k.mu.Lock()
	s := &k.status
	s.LogBytes, s.SnapshotBytes = c.bounds.Bytes, c.blobBytes(0)
	s.Capacity, s.Budget = capacity, k.budget.within(k.options.Retention.MaxBytes)
	s.Oldest, s.Snapshot = oldest, Moment{c.newest().seq, c.newest().time}
	k.mu.Unlock()

	if capacity > 0 && (used > capacity/10*7 || capacity-used < littleRoom) && u.roomWarning.due(now) {
		k.logger.Warn("the log is running out of room, and scheduling stops when it is full: enlarge or clear its volume",
			"bytes", used, "capacity", capacity)
	}
	return nil
}

// reminder spaces out a warning whose cause lasts.
type reminder struct{ last time.Time }

func (r *reminder) due(now time.Time) bool {
	if now.Sub(r.last) < warnEvery {
		return false
	}
	r.last = now
	return true
}

func (k *Keeper) snapshotDue(at eventlog.Position, now time.Time) bool {
	u := &k.upkeep
	last := u.catalog.newest()
	// A snapshot's own Checkpoint is no reason for the next, so an idle cluster writes nothing.
	if at.Seq <= last.seq+1 {
		return false
	}
	maxAge, budget := k.options.Retention.maxAge(), k.Status().Budget
	every := uint64(defaultSnapshotEvery)
	if k.cache != nil {
		every = max(every, k.cache.meta.count)
	}
	return at.Seq-last.seq >= cmp.Or(k.options.SnapshotEvery, every) ||
		!u.began.IsZero() && now.Sub(cmp.Or(last.time, u.began)) >= min(maxAge/stretchShare, maxStretchAge) ||
		budget > 0 && u.catalog.bounds.Bytes-u.stretchStart >= budget/stretchShare
}

// snapshot stores the acknowledged state, which costs the writer nothing to read.
func (k *Keeper) snapshot(ctx context.Context, v *view, now time.Time) error {
	var s snapshot
	at := v.at
	if !k.read(v, func(entries iter.Seq[projector.Entry]) (err error) {
		s, err = newSnapshot(at, entries)
		return err
	}) {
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
	return k.survey(ctx, at, now)
}
