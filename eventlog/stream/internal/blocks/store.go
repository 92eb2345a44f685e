package blocks

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// Store names a stream with one subject in a server's store directory.
type Store struct {
	Dir, Stream, Subject string
}

func (s Store) streamDir() string {
	return filepath.Join(s.Dir, "jetstream", "$G", "streams", s.Stream)
}

// MessageDir returns the directory of the stream's files.
func (s Store) MessageDir() string { return filepath.Join(s.streamDir(), "msgs") }

func (s Store) path(number int) string {
	return filepath.Join(s.MessageDir(), strconv.Itoa(number)+".blk")
}

func (s Store) indexPath() string { return filepath.Join(s.MessageDir(), "index.db") }

// Open lists the stream's files. There may be none.
func (s Store) Open() (*Files, error) {
	f := &Files{store: s}
	entries, err := os.ReadDir(s.MessageDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		number, err := strconv.Atoi(name)
		if !isBlock || err != nil {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // retention has just removed it
		}
		if err != nil {
			return nil, errors.WithStack(err)
		}
		f.files = append(f.files, file{number: number, size: info.Size()})
		f.Bytes += info.Size()
	}
	slices.SortFunc(f.files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return f, nil
}
