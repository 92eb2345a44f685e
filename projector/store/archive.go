package store

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// archiver saves the part of a log that retention is about to remove.
//
// Damage must not stop it, or the log would fill up and scheduling would stop. Suppose that frame 130 is damaged, and
// there are snapshots at 100, 200 and 300. Frames 101 to 129 become a bundle, and so do 201 to 300. The bytes of frame
// 130 go into a file that ends in .damaged. Frames 131 to 200 are sound but have no state to start from, so they become
// a bundle without a snapshot, which ends in .fragment.
type archiver struct {
	catalog
	dir string
	// damage is the last that was met, if any.
	damage *eventlog.Damage
	// kept is what the last file of damaged bytes holds.
	kept []byte
}

// archive saves the log from its start up to a snapshot.
func (a *archiver) archive(ctx context.Context, until snapshotID) error {
	if err := durable.MkdirAll(a.dir); err != nil {
		return err
	}
	from := a.snapshots[0]
	s, err := a.startOf(ctx, from)
	if err == nil {
		err = a.writeBundle(ctx, a.path(until.time, from.seq+1, until.seq)+".bundle", from, s, until.frame)
	}
	if !isDamage(err) {
		return err
	}
	a.blobs = nil // Each later snapshot is saved with the stretch that it begins.
	ends := slices.DeleteFunc(slices.Clone(a.snapshots), func(id snapshotID) bool { return id.frame >= until.frame })
	ends = append(ends, until) // It may be newer than the catalog.
	for i, id := range ends[:len(ends)-1] {
		if err := a.salvageStretch(ctx, id, ends[i+1].frame); err != nil {
			return err
		}
	}
	return nil
}

// salvageStretch saves a snapshot and the frames that follow it, up to a last one.
func (a *archiver) salvageStretch(ctx context.Context, from snapshotID, last uint64) error {
	// The snapshot is checked against the frame after it, since the one before may be the damaged one.
	stretch := a.catalog
	stretch.bounds.First = from.frame + 1
	start, err := stretch.startOf(ctx, from)
	hasState := err == nil
	if isDamage(err) {
		a.damage = eventlog.AsDamage(err)
		err = a.keepSnapshot(ctx, from)
	}
	if err != nil {
		return err
	}
	for after := from.frame; after < last; hasState = false {
		first, end, readErr := a.soundRun(ctx, after, last)
		if end.Index > 0 {
			path := a.path(end.Time, first.First, end.End().Seq)
			if hasState {
				err = a.writeBundle(ctx, path+".bundle", from, start, end.Index)
			} else {
				err = a.writeBundle(ctx, path+".fragment", snapshotID{}, snapshot{at: first.Start()}, end.Index)
			}
			after = end.Index
		}
		if err == nil && readErr != nil {
			after++
			err = a.keepFrame(after, readErr)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// soundRun returns the two ends of the unbroken chain that follows a frame, at most up to another. They are zero if
// not one frame can be read. An error is that of the frame after the chain.
func (a *archiver) soundRun(ctx context.Context, after, last uint64) (first, end eventlog.Frame, err error) {
	for f, err := range a.log.Frames(ctx, after+1, last) {
		if err != nil {
			return first, end, err
		}
		if end.Index == 0 {
			first = f
		} else if f.Start() != end.End() {
			break
		}
		end = f
	}
	return first, end, nil
}

// keepSnapshot saves the bytes of a snapshot with which no bundle can begin.
func (a *archiver) keepSnapshot(ctx context.Context, id snapshotID) error {
	data, err := a.log.Blob(ctx, id.String()+stateBlob)
	if isDamage(err) {
		return nil // The store gives out nothing of it.
	}
	if err != nil {
		return err
	}
	return a.keep("snapshot-"+id.String(), data)
}

// keepFrame saves the bytes of a frame that an error reports as damaged. It returns any other error.
func (a *archiver) keepFrame(index uint64, err error) error {
	damage := eventlog.AsDamage(err)
	if damage == nil {
		return err
	}
	// Neighbouring frames that are lost together report the same bytes.
	repeated := bytes.Equal(a.kept, damage.Stored)
	a.damage = damage
	if repeated || len(damage.Stored) == 0 {
		return nil
	}
	return a.keep(fmt.Sprintf("frame-%d", index), damage.Stored)
}

func (a *archiver) keep(name string, data []byte) error {
	a.kept = data
	// A frame's number can be used again after a break, so the name also has a checksum of the bytes.
	name = fmt.Sprintf("berth-%s-%08x.damaged", name, crc32.Checksum(data, castagnoli))
	return durable.WriteBytes(filepath.Join(a.dir, name), data)
}

func (a *archiver) path(end time.Time, firstSeq, lastSeq uint64) string {
	return filepath.Join(a.dir, fmt.Sprintf("berth-%s-%d-%d", end.Format("20060102T150405Z"), firstSeq, lastSeq))
}

// writeBundle is export to a file, which it reads back.
func (a *archiver) writeBundle(ctx context.Context, path string, from snapshotID, s snapshot, lastFrame uint64) error {
	err := durable.WriteFile(path, func(file *os.File) error {
		_, err := a.export(ctx, file, from, s, lastFrame)
		return err
	})
	if err != nil {
		return err
	}
	written, err := bundle.Open(path)
	if err != nil {
		// The fault is the archive's, so it must not pass for damage to the log.
		return errors.Newf("reading the archive back: %s", err.Error())
	}
	return written.Close()
}
