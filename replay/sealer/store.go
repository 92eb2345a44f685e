package sealer

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/projector/store"
)

// store puts the frames that wait, the new snapshots and then their seal in the archive.
func (s *Sealer) store(ctx context.Context, closing bool) error {
	a := s.options.Archive
	next := s.next
	next.Number = s.last.Number + 1
	next.Previous = s.last.Hash()
	next.IntervalSeconds = s.options.Interval.Seconds()
	next.Closing = closing
	var err error
	next.Files, err = a.PutFrames(ctx, next.Chain, s.frames)
	if err != nil {
		return err
	}
	// A log that is refused may have the snapshots of another chain.
	if s.log != nil && next.Refusal == nil {
		if err := s.copySnapshots(ctx, &next); err != nil {
			return err
		}
	}
	if next.Chain != s.last.Chain && next.Refusal == nil && !beginsWithState(next) {
		s.goOnFrom(s.last)
		return errors.New("the snapshot with which the log begins could not be copied")
	}
	next.Time = s.options.Now().UTC()
	signed, err := seal.Sign(next, s.options.Keys)
	if err != nil {
		return err
	}
	return s.putSeal(ctx, signed)
}

func (s *Sealer) putSeal(ctx context.Context, signed seal.Signed) error {
	if err := s.options.Archive.PutSeal(ctx, signed); err != nil {
		s.inDoubt = signed
		s.loaded = false
		return err
	}
	s.goOnKeepingUnsealed(signed)
	s.due = signed.Time.Add(s.options.Interval)
	s.reported = time.Time{}
	if s.options.Stored != nil {
		s.options.Stored(signed.Seal)
	}
	return nil
}

// goOnKeepingUnsealed is goOnFrom for a seal of this sealer's own. What it has seen since it signed that, a rollback too, goes into the next.
func (s *Sealer) goOnKeepingUnsealed(stored seal.Signed) {
	seen := s.next
	frames := s.frames
	s.goOnFrom(stored)
	if seen.Chain != stored.Chain || stored.Refusal != nil {
		return
	}
	s.frames = slices.DeleteFunc(frames, func(f eventlog.Frame) bool { return f.Index <= stored.End.Frame })
	s.waitingBytes = int(seen.Bytes - stored.Bytes)
	s.next.End = seen.End
	s.next.Bytes = seen.Bytes
	s.next.Cluster = seen.Cluster
	s.next.Refusal = seen.Refusal
	s.publish()
}

// beginsWithState reports whether a chain's first seal lets a reader fold it. Retention may have been quicker.
func beginsWithState(first seal.Seal) bool {
	return first.Start.Frame == 0 || slices.ContainsFunc(first.Files, func(f seal.File) bool {
		frame, completes := store.SnapshotFrame(path.Base(f.Name))
		return completes && frame == first.Start.Frame
	})
}

// copySnapshots adds to a seal the log's complete snapshots that are new and lie within it, with their pod indexes.
// They let a reader of the archive start in the middle.
func (s *Sealer) copySnapshots(ctx context.Context, next *seal.Seal) error {
	blobs, err := s.log.Log.Blobs(ctx)
	if err != nil {
		return err
	}
	var parts []string
	for _, blob := range blobs {
		frame, completes := store.SnapshotFrame(blob.Name)
		if blob.Name <= next.Snapshot || frame < max(next.Start.Frame, 1) || frame > next.End.Frame {
			continue
		}
		parts = append(parts, blob.Name)
		if !completes {
			continue
		}
		for _, name := range parts {
			if err := s.copyBlob(ctx, next, name); err != nil {
				return err
			}
		}
		parts = nil
	}
	return nil
}

func (s *Sealer) copyBlob(ctx context.Context, next *seal.Seal, name string) error {
	data, err := s.log.Log.Blob(ctx, name)
	lost := errors.Is(err, eventlog.ErrNoBlob) || eventlog.AsDamage(err) != nil
	if lost {
		return nil // The frames give the same.
	}
	if err != nil {
		return err
	}
	file, err := s.options.Archive.PutBlob(ctx, next.Chain, name, data)
	next.Files = append(next.Files, file)
	next.Snapshot = name
	return err
}
