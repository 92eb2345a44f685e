package store

import (
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector"
)

// defaultSnapshotEvery bounds the events that a reader folds to reach any moment.
const defaultSnapshotEvery = 50_000

// takeSnapshot stores the state at an acknowledged position, which ends an event,
// and returns the Checkpoint that the writer is to log.
func takeSnapshot(ctx context.Context, log eventlog.Store, at eventlog.Position, entries iter.Seq[projector.Entry]) (*eventlog.Checkpoint, error) {
	s, err := newSnapshot(at, entries)
	if err != nil {
		return nil, err
	}
	return putSnapshot(ctx, log, s)
}

// putSnapshot stores a snapshot with the index of the stretch before it, and reads it back.
func putSnapshot(ctx context.Context, log eventlog.Store, s snapshot) (*eventlog.Checkpoint, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return nil, err
	}
	chunk, err := eventlog.ReadChunk(ctx, log, s.at.Frame)
	if err != nil {
		return nil, err
	}
	if len(chunk.Events) == 0 || chunk.Frame.End() != s.at {
		return nil, errors.Newf("no event of the log ends at the snapshot's position in frame %d", s.at.Frame)
	}
	id := snapshotID{frame: s.at.Frame, seq: s.at.Seq, time: chunk.Events[len(chunk.Events)-1].Time}
	previous := c.snapshots[0]
	for _, other := range c.snapshots {
		if other.frame < id.frame {
			previous = other
		}
	}
	if err := putIndex(ctx, log, previous.frame, id); err != nil {
		return nil, err
	}
	if err := log.PutBlob(ctx, id.String()+stateBlob, s.encode()); err != nil {
		return nil, err
	}
	checkpoint := &eventlog.Checkpoint{Snapshot: id.String(), At: id.seq, Digest: s.digest}
	if err := readBack(ctx, log, checkpoint); err != nil {
		return nil, errors.Wrap(err, "reading the snapshot back")
	}
	return checkpoint, nil
}

// readBack gives a replicated store time to catch up: a snapshot that fails here never gets a Checkpoint.
func readBack(ctx context.Context, log eventlog.Log, checkpoint *eventlog.Checkpoint) error {
	const tries, firstPause = 5, 50 * time.Millisecond
	for try := 1; ; try++ {
		err := CheckSnapshot(ctx, log, checkpoint)
		if err == nil || isDamage(err) || try == tries || ctx.Err() != nil {
			return err
		}
		_ = sleep.For(ctx, firstPause<<try)
	}
}

func putIndex(ctx context.Context, log eventlog.Store, after uint64, id snapshotID) error {
	index, err := scanPods(ctx, log, after, id.frame)
	if isDamage(err) {
		// Retention needs the snapshot to get past the damage. Without an index, a reader turns to the frames and is told of it.
		return nil
	}
	if err != nil {
		return err
	}
	data, err := index.encode()
	if err != nil {
		return err
	}
	if err := log.PutBlob(ctx, id.String()+indexBlob, data); err != nil {
		return err
	}
	return log.PutBlob(ctx, id.String()+filterBlob, index.filter().encode())
}

// DeleteSnapshotsAfter deletes the snapshots of frames that a log which ends at a position has lost.
func DeleteSnapshotsAfter(ctx context.Context, log eventlog.Store, end eventlog.Position) error {
	blobs, err := log.Blobs(ctx)
	if err != nil {
		return err
	}
	return deleteSnapshots(ctx, log, blobs, func(id snapshotID) bool { return id.frame > end.Frame })
}

// deleteSnapshots deletes those of the blobs that belong to an unwanted snapshot.
func deleteSnapshots(ctx context.Context, log eventlog.Store, blobs []eventlog.BlobInfo, unwanted func(snapshotID) bool) error {
	for _, blob := range blobs {
		if id, ok := idOfBlob(blob.Name); ok && unwanted(id) {
			if err := log.DeleteBlob(ctx, blob.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckSnapshot confirms that the snapshot which a Checkpoint names is sound and has its digest.
// The error is eventlog.ErrNoBlob if the log does not hold it, as is right for one before its start.
func CheckSnapshot(ctx context.Context, log eventlog.Log, checkpoint *eventlog.Checkpoint) error {
	id, ok := parseID(checkpoint.Snapshot)
	if !ok || id.seq != checkpoint.At {
		return eventlog.Damaged(0, "a Checkpoint names %q, which is no snapshot of event %d", checkpoint.Snapshot, checkpoint.At)
	}
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	if id.frame+1 < bounds.First {
		return errors.Wrapf(eventlog.ErrNoBlob, "snapshot %s", id)
	}
	s, err := catalog{log: log, bounds: bounds}.snapshot(ctx, id)
	if err != nil {
		return err
	}
	if s.digest != checkpoint.Digest {
		return id.damaged(errors.Newf("its digest is %.12s, and its Checkpoint says %.12s", s.digest, checkpoint.Digest))
	}
	if err := s.check(); err != nil {
		return id.damaged(err)
	}
	return nil
}
