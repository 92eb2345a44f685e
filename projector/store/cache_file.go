package store

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/projector"
)

// rebuildBatch bounds the entries of one transaction.
const rebuildBatch = 2000

// cacheFile is the path of the cache in a data directory.
type cacheFile string

func cacheFileIn(dir string) cacheFile { return cacheFile(filepath.Join(dir, "state.db")) }

// load opens the file and restores its state. The error is fs.ErrNotExist if there is none, or it has no position.
func (f cacheFile) load() (c *cache, state *projector.State, err error) {
	if _, err := os.Stat(string(f)); err != nil {
		return nil, nil, errors.WithStack(err)
	}
	// Some damage kills the process in a way that no guard catches. The marker makes that happen once.
	marker := string(f) + ".reading"
	if err := os.Remove(marker); err == nil {
		return nil, nil, errors.New("the last process did not survive reading it")
	}
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return nil, nil, errors.WithStack(err)
	}
	defer func() { _ = os.Remove(marker) }()

	c, err = openCache(string(f), true)
	if err != nil {
		return nil, nil, err
	}
	if c.meta.count > 0 && c.meta.at.Frame == 0 {
		c.close()
		return nil, nil, errors.WithStack(fs.ErrNotExist)
	}
	err = c.scan(func(entries iter.Seq[projector.Entry]) (err error) {
		state, err = projector.Restore(entries)
		return err
	})
	if err == nil && (c.meta.count == 0 || state.Seq() != c.meta.at.Seq) {
		err = errors.New("its entries and its position do not agree")
	}
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, state, nil
}

// setAside keeps the last damaged file for whoever wants to know what the disk did.
func (f cacheFile) setAside() { _ = os.Rename(string(f), string(f)+".damaged") }

// remove gives back the room of the file, and of one that was set aside.
func (f cacheFile) remove() {
	_ = os.Remove(string(f))
	_ = os.Remove(string(f) + ".damaged")
}

// outOfRoom goes by the text, because bbolt does not wrap the errors of growing its file.
func outOfRoom(err error) bool {
	return strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error())
}

// rebuild replaces the file with one that holds a state.
func (f cacheFile) rebuild(state *projector.State, at eventlog.Position, generation string) (*cache, error) {
	next := string(f) + ".new"
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = os.Remove(next) }()
	c, err := openCache(next, false)
	if err != nil {
		return nil, err
	}
	c.meta.generation = generation
	err = c.fill(state, at)
	c.close()
	if err != nil {
		return nil, errors.Wrapf(err, "writing %s", next)
	}
	if err := os.Rename(next, string(f)); err != nil {
		return nil, errors.WithStack(err)
	}
	if err := durable.Sync(filepath.Dir(next)); err != nil {
		return nil, err
	}
	return openCache(string(f), true)
}

func (c *cache) fill(state *projector.State, at eventlog.Position) error {
	batch := make([]projector.Entry, 0, rebuildBatch)
	for entry := range state.Entries() {
		batch = append(batch, entry)
		if len(batch) == rebuildBatch {
			if err := c.commit(at, batch, 1); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if err := c.commit(at, batch, 1); err != nil {
		return err
	}
	return errors.WithStack(c.db.Sync())
}
