package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// Export writes the events first to last as a bundle, with the state before them. Frames are
// not cut, so it may hold a few more. With 0 and End it is a backup of all that the log holds.
func Export(ctx context.Context, log eventlog.Log, out io.Writer, first, last uint64) (start, end eventlog.Position, err error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return start, end, err
	}
	lastFrame := c.bounds.Last
	if last == End {
		err = eventlog.CheckHead(ctx, log)
	} else if lastFrame = c.marks[0].frame; last > c.marks[0].seq {
		var f eventlog.Frame
		f, err = eventlog.Locate(ctx, log, last)
		lastFrame = f.Index
	}
	if err != nil {
		return start, end, err
	}
	m, s, err := c.before(ctx, first)
	if err != nil {
		return start, end, err
	}
	end, err = c.export(ctx, out, m, s, lastFrame)
	return s.at, end, err
}

// before returns a snapshot at the last frame boundary before an event, or the oldest there is.
func (c catalog) before(ctx context.Context, seq uint64) (mark, snapshot, error) {
	if oldest := c.marks[0]; seq <= oldest.seq+1 {
		s, err := c.opening(ctx, oldest)
		return oldest, s, err
	}
	at, err := eventlog.Seek(ctx, c.log, seq)
	if err != nil || at.Frame == 0 {
		return mark{}, snapshot{}, err
	}
	state, err := StateAt(ctx, c.log, at.Seq)
	if err != nil {
		return mark{}, snapshot{}, err
	}
	s, err := newSnapshot(at, state.Entries())
	return mark{at.Frame, at.Seq, state.Time()}, s, err
}

// opening returns the snapshot at a mark, which is zero at the start of a log.
func (c catalog) opening(ctx context.Context, m mark) (snapshot, error) {
	if m.frame == 0 {
		return snapshot{}, nil
	}
	return c.snapshot(ctx, m)
}

func (c catalog) export(ctx context.Context, out io.Writer, m mark, s snapshot, lastFrame uint64) (eventlog.Position, error) {
	w, end := bundle.NewWriter(out, s.at), s.at
	if m.frame > 0 {
		if err := w.Blob(m.String()+stateBlob, s.encode()); err != nil {
			return end, err
		}
	}
	// Frames go first, since retention takes them before the later snapshots.
	for f, err := range c.log.Frames(ctx, m.frame+1, lastFrame) {
		if err == nil {
			err = w.Frame(f)
		}
		if err != nil {
			return end, err
		}
		end = f.End()
	}
	for _, blob := range c.blobs {
		if later, ok := markOfBlob(blob.Name); !ok || later.frame <= m.frame || later.frame > lastFrame {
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

// archive writes the log up to a snapshot as a bundle, and reads it back.
func (c catalog) archive(ctx context.Context, dir string, until mark) error {
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	from := c.marks[0]
	s, err := c.opening(ctx, from)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, fmt.Sprintf("berth-%s-%d-%d.bundle", until.time.Format("20060102T150405Z"), from.seq+1, until.seq))
	if err := durable.WriteFile(path, func(file *os.File) error {
		_, err := c.export(ctx, file, from, s, until.frame)
		return err
	}); err != nil {
		return err
	}
	written, err := bundle.Open(path)
	if err != nil {
		return err
	}
	return written.Close()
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
