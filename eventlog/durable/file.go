// Package durable writes files that are whole or absent after a crash.
package durable

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
)

const unfinished = ".unfinished-"

// WriteFile puts a private file in place once write has filled it and it is on disk.
func WriteFile(path string, write func(*os.File) error) (err error) {
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, unfinished)
	if err != nil {
		return errors.Wrapf(err, "creating %s", path)
	}
	defer func() {
		if err != nil {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	if err := write(file); err != nil {
		return err
	}
	if err := errors.CombineErrors(file.Sync(), file.Close()); err != nil {
		return errors.Wrapf(err, "writing %s", path)
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return errors.WithStack(err)
	}
	return SyncDir(dir)
}

// MkdirAll makes a private directory and those above it, so that a power cut leaves them.
func MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	// Unlike Mkdir, this accepts that another process was quicker.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return errors.WithStack(err)
	}
	return SyncDir(parent)
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error { return SyncFile(dir) }

// SyncFile makes durable what any process has written to a file.
func SyncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.Wrapf(errors.CombineErrors(file.Sync(), file.Close()), "syncing %s", path)
}

// Sweep removes what an interrupted WriteFile left in a directory that nobody is writing to.
// It does its best: what stays only takes room.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), unfinished) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
