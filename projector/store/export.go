package store

import (
	"context"
	"io"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
)

// Export writes the events first to last as a bundle, with the state before them. Frames are
// not cut, so it may hold a few more. With 0 and End it is a backup of all that the log holds.
func Export(ctx context.Context, log eventlog.Log, out io.Writer, first, last uint64) (start, end eventlog.Position, err error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return start, end, err
	}
	lastFrame := c.bounds.Last
	switch {
	case last == End:
		err = eventlog.CheckHead(ctx, log)
	case last <= c.snapshots[0].seq:
		lastFrame = c.snapshots[0].frame
	default:
		var f eventlog.Frame
		f, err = eventlog.Locate(ctx, log, last)
		lastFrame = f.Index
	}
	if err != nil {
		return start, end, err
	}
	id, s, err := c.before(ctx, first)
	if err != nil {
		return start, end, err
	}
	end, err = c.export(ctx, out, id, s, lastFrame)
	return s.at, end, err
}

// before returns a snapshot at the last frame boundary before an event, or the oldest there is.
func (c catalog) before(ctx context.Context, seq uint64) (snapshotID, snapshot, error) {
	if oldest := c.snapshots[0]; seq <= oldest.seq+1 {
		s, err := c.startOf(ctx, oldest)
		return oldest, s, err
	}
	at, err := eventlog.Seek(ctx, c.log, seq)
	if err != nil || at.Frame == 0 {
		return snapshotID{}, snapshot{}, err
	}
	state, err := StateAt(ctx, c.log, at.Seq)
	if err != nil {
		return snapshotID{}, snapshot{}, err
	}
	// A bundle that began inside a run would lack the header by which its Decisions are verified.
	if run := state.Run(); run != nil {
		return c.before(ctx, run.Seq)
	}
	s, err := newSnapshot(at, state.Entries())
	return snapshotID{frame: at.Frame, seq: at.Seq, time: state.Time()}, s, err
}

// startOf reads the snapshot with which a stretch begins. At the start of a log that is the zero snapshot.
func (c catalog) startOf(ctx context.Context, id snapshotID) (snapshot, error) {
	if id.frame == 0 {
		return snapshot{}, nil
	}
	return c.snapshot(ctx, id)
}

// export writes a bundle of the frames after s.at up to lastFrame. It begins with the snapshot s, unless id is zero.
func (c catalog) export(ctx context.Context, out io.Writer, id snapshotID, s snapshot, lastFrame uint64) (eventlog.Position, error) {
	w := bundle.NewWriter(out, s.at)
	end := s.at
	if id.frame > 0 {
		if err := w.Blob(id.String()+stateBlob, s.encode()); err != nil {
			return end, err
		}
	}
	// Frames go first, since retention takes them before the later snapshots.
	for f, err := range c.log.Frames(ctx, s.at.Frame+1, lastFrame) {
		if err == nil {
			err = w.Frame(f)
		}
		if err != nil {
			return end, err
		}
		end = f.End()
	}
	for _, blob := range c.blobs {
		if later, ok := idOfBlob(blob.Name); !ok || later.frame <= s.at.Frame || later.frame > lastFrame {
			continue
		}
		data, err := c.log.Blob(ctx, blob.Name)
		if errors.Is(err, eventlog.ErrNoBlob) {
			continue // retention has taken it since; the frames give the same
		}
		if err == nil {
			err = w.Blob(blob.Name, data)
		}
		if err != nil {
			return end, err
		}
	}
	return end, w.Finish()
}

// Copy puts the blobs and frames of one log into an empty one that begins at the same position.
func Copy(ctx context.Context, to eventlog.Store, from eventlog.Log) error {
	c, err := readCatalog(ctx, from)
	if err != nil {
		return err
	}
	for _, blob := range c.blobs {
		data, err := from.Blob(ctx, blob.Name)
		if err == nil {
			err = to.PutBlob(ctx, blob.Name, data)
		}
		if err != nil {
			return err
		}
	}
	for f, err := range from.Frames(ctx, c.bounds.First, c.bounds.Last) {
		if err == nil {
			err = to.Append(ctx, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
