package source

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

const joinHint = "An archive and a live log are read together only if they are one chain. Give each alone to compare them. " +
	"After a restore or a repair they differ until the sealer has consent to go on."

// joined is an archive followed by the live log. What both hold comes from the live log, which is nearer, unless it lies in the checked part.
type joined struct {
	stream.Reader
	archived eventlog.Log
	checked  checkedPart
}

// checkedPart is the frames after one and up to another, from a log whose seals were checked. The zero value has none.
type checkedPart struct {
	log         eventlog.Log
	after, last uint64
}

// hasSnapshot also counts the snapshot with which the part begins.
func (p checkedPart) hasSnapshot(blob string) bool {
	frame, _ := store.SnapshotFrame(blob)
	return frame > 0 && p.after <= frame && frame <= p.last
}

// logFor returns the log to ask for a frame first, and how far to read from it.
func (j joined) logFor(index, last uint64) (log eventlog.Log, until uint64) {
	switch {
	case index <= j.checked.after:
		return j.Reader, min(last, j.checked.after)
	case index <= j.checked.last:
		return j.checked.log, min(last, j.checked.last)
	default:
		return j.Reader, last
	}
}

// check returns a *eventlog.Damage unless the two logs are one chain.
func (j joined) check(ctx context.Context) error {
	damage, err := eventlog.Divergence(ctx, j.archived, j.Reader)
	if err != nil || damage == nil {
		return err
	}
	damage.Hint = joinHint
	return damage
}

// Bounds checks the chain each time, since either log may change under a reader that stays.
func (j joined) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	// An archive looks for a new seal only once a second, and retention may have followed one that it has not seen.
	const untilArchiveLooksAgain = time.Second
	err := j.check(ctx)
	if eventlog.AsDamage(err) != nil {
		_ = sleep.For(ctx, untilArchiveLooksAgain) // If ctx has ended, the check says so.
		err = j.check(ctx)
	}
	if err != nil {
		return eventlog.Bounds{}, err
	}
	old, err := j.archived.Bounds(ctx)
	if err != nil {
		return eventlog.Bounds{}, err
	}
	bounds, err := j.Reader.Bounds(ctx)
	if err != nil || old.Empty() || old.First >= bounds.First {
		return bounds, err
	}
	// Frames are taken to be of one size.
	onlyArchived := min(bounds.First, old.Last+1) - old.First
	bounds.Bytes += int64(float64(old.Bytes) * float64(onlyArchived) / float64(old.Last+1-old.First))
	bounds.First = old.First
	return bounds, nil
}

func (j joined) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	for f, err := range j.Frames(ctx, index, index) {
		return f, err
	}
	return eventlog.Frame{}, errors.Newf("there is no frame %d", index)
}

// Frames turns to the archive whenever it finds that retention has been there first.
func (j joined) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		next := first
		// copyFrom returns nil also if the caller wants no more.
		copyFrom := func(log eventlog.Log, until uint64) error {
			for f, err := range log.Frames(ctx, next, until) {
				if err != nil {
					return err
				}
				next++
				if !yield(f, nil) {
					next = last + 1
					return nil
				}
			}
			return nil
		}
		for next <= last {
			err := copyFrom(j.logFor(next, last))
			if errors.Is(err, eventlog.ErrPurged) {
				old, boundsErr := j.archived.Bounds(ctx)
				err = cmp.Or(boundsErr, err)
				if boundsErr == nil && next <= old.Last {
					err = copyFrom(j.archived, min(last, old.Last))
				}
			}
			if err != nil {
				yield(eventlog.Frame{}, err)
				return
			}
		}
	}
}

func (j joined) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	live, err := j.Reader.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	old, err := j.archived.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	blobs := slices.DeleteFunc(slices.Concat(old, live), func(blob eventlog.BlobInfo) bool { return j.checked.hasSnapshot(blob.Name) })
	if j.checked.log != nil {
		checked, err := j.checked.log.Blobs(ctx)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, checked...)
	}
	slices.SortFunc(blobs, func(a, b eventlog.BlobInfo) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(blobs, func(a, b eventlog.BlobInfo) bool { return a.Name == b.Name }), nil
}

func (j joined) Blob(ctx context.Context, name string) ([]byte, error) {
	if j.checked.hasSnapshot(name) {
		return j.checked.log.Blob(ctx, name)
	}
	data, err := j.Reader.Blob(ctx, name)
	if errors.Is(err, eventlog.ErrNoBlob) {
		return j.archived.Blob(ctx, name)
	}
	return data, err
}
