package blocks

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Prepare finishes what a crash interrupted, and writes an index with which the server starts without
// reading the files. The Files are of no further use. It returns the size of the torn write that it removed.
//
// The caller must have found every message from the last acknowledged one on, and CheckSafeToOpen must pass: whatever follows the last
// intact message is removed. So are the files before the message first, which retention had begun to remove.
func (f *Files) Prepare(first, acknowledged uint64) (torn int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	newestAt, newest, err := f.newest()
	if err != nil {
		return 0, err
	}
	if newestAt < 0 {
		return 0, f.store.prepareEmpty()
	}
	oldestAt, err := f.holder(first)
	if err != nil {
		return 0, err
	}
	if oldestAt < 0 || first > newest.records[len(newest.records)-1].seq {
		return 0, eventlog.Damaged(first, "no file in %s holds it", f.store.MessageDir())
	}
	extents, err := f.extents(first, oldestAt, newestAt)
	if err != nil {
		return 0, err
	}
	for _, file := range slices.Concat(f.files[:oldestAt], f.files[newestAt+1:]) {
		if err := os.Remove(f.store.path(file.number)); err != nil {
			return 0, errors.WithStack(err)
		}
	}
	if err := newest.trimAndSync(acknowledged); err != nil {
		return 0, err
	}
	tail := newest.content[newest.sound-checksumSize : newest.sound]
	return len(newest.content) - newest.sound, f.store.writeIndex(extents, tail)
}

// prepareEmpty is Prepare for a stream without messages, whose files cost the server nothing to read.
func (s Store) prepareEmpty() error {
	// The server writes this file last when it creates a stream, and never completes a stream that lacks it.
	if _, err := os.Stat(filepath.Join(s.streamDir(), "meta.sum")); errors.Is(err, fs.ErrNotExist) {
		return errors.WithStack(os.RemoveAll(s.streamDir()))
	}
	return errors.WithStack(os.RemoveAll(s.indexPath()))
}

// trimAndSync cuts a torn write off the newest file, and makes the rest durable. A message that was never acknowledged is
// written again first: if its fsync failed, it can be read, but the kernel will not try to store it a second time.
func (b *block) trimAndSync(acknowledged uint64) error {
	file, err := os.OpenFile(b.path, os.O_WRONLY, 0)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	if err := file.Truncate(int64(b.sound)); err != nil {
		return errors.WithStack(err)
	}
	if last := b.records[len(b.records)-1]; last.seq > acknowledged {
		if _, err := file.WriteAt(b.content[last.offset:b.sound], int64(last.offset)); err != nil {
			return errors.WithStack(err)
		}
	}
	return errors.WithStack(file.Sync())
}

// extents describes the files from one to another, beginning with the message first. Only those two are read whole.
// Each between them is taken to reach to where the next begins: if it does not, reading its messages will say so.
func (f *Files) extents(first uint64, oldestAt, newestAt int) ([]extent, error) {
	oldest, err := f.wholeExtent(oldestAt, first)
	if err != nil {
		return nil, err
	}
	extents := []extent{oldest}
	indexed := f.store.readIndex()
	for i := oldestAt + 1; i <= newestAt; i++ {
		e, known := indexed[f.files[i].number]
		switch {
		case i == newestAt:
			e, err = f.wholeExtent(i, first)
		case !known:
			e = extent{number: f.files[i].number, bytes: uint64(f.files[i].size)}
			e.first, err = f.locate(i)
		}
		if err != nil {
			return nil, err
		}
		if e.first == 0 {
			continue
		}
		previous := &extents[len(extents)-1]
		if e.first <= previous.first {
			return nil, eventlog.Damaged(e.first, "%s does not follow the file before it", f.store.path(e.number))
		}
		previous.last = e.first - 1
		if e.firstTime == 0 {
			// The true times are not known. Early ones keep the file out of the duplicate window.
			e.firstTime = previous.lastTime
			e.lastTime = previous.lastTime
		}
		extents = append(extents, e)
	}
	return extents, nil
}

// wholeExtent reads a file, and describes its messages from first on.
func (f *Files) wholeExtent(i int, first uint64) (extent, error) {
	b, err := f.load(i)
	if err != nil {
		return extent{}, err
	}
	from, _ := b.find(first)
	kept := b.records[from:]
	if len(kept) == 0 {
		return extent{}, eventlog.Damaged(first, "%s ends before it", b.path)
	}
	last := kept[len(kept)-1]
	e := extent{number: f.files[i].number, first: kept[0].seq, firstTime: kept[0].time, last: last.seq, lastTime: last.time}
	for _, r := range kept {
		e.bytes += uint64(r.size)
	}
	return e, nil
}
