package archive

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/durable"
)

// directory is the storage of an archive on a file system.
type directory struct {
	root string
	lock *os.File // held from prepare on, so that nobody writes between create's look and its write
}

// IsDir reports whether a sealer has used a directory, or it is the folder of one of an archive's chains.
func IsDir(dir string) bool {
	root, _ := splitChain(dir)
	for _, name := range []string{sealsFolder, lockName} {
		if _, err := os.Stat(filepath.Join(root, name)); err == nil {
			return true
		}
	}
	return false
}

const lockName = ".sealer"

func (d *directory) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d *directory) get(_ context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(d.path(name))
	return data, errors.WithStack(err)
}

func (d *directory) list(_ context.Context, folder, after string) ([]file, error) {
	entries, err := os.ReadDir(d.path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	var files []file
	for _, entry := range entries {
		if entry.Name() <= after || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, errors.WithStack(err)
		}
		files = append(files, file{name: entry.Name(), size: info.Size()})
	}
	return files, nil
}

func (d *directory) inventory(_ context.Context, prefix string) (map[string]history, error) {
	files := map[string]history{}
	err := fs.WalkDir(os.DirFS(d.root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && !strings.HasPrefix(name+"/", prefix):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasPrefix(name, prefix) && !strings.HasPrefix(entry.Name(), "."):
			files[name] = history{}
		}
		return nil
	})
	return files, errors.Wrapf(err, "listing %s", d.root)
}

func (*directory) protection(context.Context) (Protection, error) { return Unprotected, nil }

func (d *directory) prepare(_ context.Context, lockFor time.Duration) error {
	if d.lock != nil {
		return nil
	}
	if lockFor > 0 {
		return errors.Mark(errors.Newf("%s is a directory, and only a bucket can lock files", d.root), ErrUnusable)
	}
	if err := durable.MkdirAll(d.path(sealsFolder)); err != nil {
		return errors.Mark(err, ErrUnusable)
	}
	lock, err := os.OpenFile(d.path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return errors.Mark(err, ErrUnusable)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		return errors.Mark(errors.Wrapf(err, "locking %s, which another sealer may be writing to", d.root), ErrUnusable)
	}
	d.lock = lock
	folders, _ := fs.Glob(os.DirFS(d.root), chainPrefix+"*/*") // The only error is a bad pattern.
	for _, folder := range append(folders, ".", sealsFolder) {
		durable.Sweep(d.path(folder))
	}
	return nil
}

func (d *directory) create(ctx context.Context, name string, data []byte) error {
	if _, err := os.Lstat(d.path(name)); err == nil {
		return errors.Wrapf(fs.ErrExist, "%s", d.path(name))
	}
	return d.replace(ctx, name, data)
}

func (d *directory) replace(_ context.Context, name string, data []byte) error {
	if err := durable.MkdirAll(filepath.Dir(d.path(name))); err != nil {
		return err
	}
	return durable.WriteBytes(d.path(name), data)
}

func (d *directory) close() {
	if d.lock != nil {
		_ = d.lock.Close()
	}
}
