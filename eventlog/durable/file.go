// Package durable writes files that are whole or absent after a crash or a power cut. It fills a temporary file, syncs
// it, renames it and syncs the directory. It knows nothing of the content, and its names may change between releases.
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
	return Sync(dir)
}

// WriteBytes is WriteFile for content that is in memory.
func WriteBytes(path string, data []byte) error {
	return WriteFile(path, func(file *os.File) error {
		_, err := file.Write(data)
		return errors.WithStack(err)
	})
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
	return Sync(parent)
}

// Sync makes durable what any process has written to a file, or the entries of a directory.
func Sync(path string) error {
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
