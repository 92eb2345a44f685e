package bundle

import (
	"bufio"
	"context"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// ErrNotBundle says that a file does not begin as a bundle does.
var ErrNotBundle = errors.New("not a Berth bundle")

// Bundle is an open bundle. It implements eventlog.Log.
type Bundle struct {
	in         io.ReaderAt
	file       *os.File // if Open opened it
	start, end eventlog.Position
	frames     []extent
	bytes      int64
	blobs      map[string]extent
}

type extent struct{ offset, size int64 }

// Open opens a bundle file. It refuses one that is cut, corrupt or newer.
func Open(path string) (*Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var b *Bundle
	info, err := file.Stat()
	if err == nil {
		b, err = Read(file, info.Size())
	}
	if err != nil {
		return nil, errors.CombineErrors(errors.Wrapf(err, "%s", path), file.Close())
	}
	b.file = file
	return b, nil
}

// Read is Open for a bundle that is not a file.
func Read(in io.ReaderAt, size int64) (*Bundle, error) {
	const bufferSize = 64 << 10
	b := &Bundle{in: in, blobs: map[string]extent{}}
	s := scanner{bundle: b, in: bufio.NewReaderSize(io.NewSectionReader(in, 0, size), bufferSize), size: size, buf: make([]byte, bufferSize)}
	if err := s.scan(); err != nil {
		return nil, err
	}
	return b, nil
}

// Start returns the position that the first frame follows.
func (b *Bundle) Start() eventlog.Position { return b.start }

// Bounds implements eventlog.Log.
func (b *Bundle) Bounds(context.Context) (eventlog.Bounds, error) {
	return eventlog.Bounds{First: b.start.Frame + 1, Last: b.end.Frame, Bytes: b.bytes, Head: b.end}, nil
}

// Frame implements eventlog.Log.
func (b *Bundle) Frame(_ context.Context, index uint64) (eventlog.Frame, error) {
	if index <= b.start.Frame {
		return eventlog.Frame{}, errors.Mark(errors.Newf("frame %d is before the start of the bundle", index), eventlog.ErrPurged)
	}
	if index > b.end.Frame {
		return eventlog.Frame{}, eventlog.Damaged(index, "the bundle ends at frame %d", b.end.Frame)
	}
	data, err := readExtent(b.in, b.frames[index-b.start.Frame-1])
	if err != nil {
		return eventlog.Frame{}, err
	}
	return eventlog.ParseFrame(index, data)
}

// Frames implements eventlog.Log.
func (b *Bundle) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return eventlog.EachFrame(ctx, b, first, last)
}

// Blobs implements eventlog.Log.
func (b *Bundle) Blobs(context.Context) ([]eventlog.BlobInfo, error) {
	blobs := make([]eventlog.BlobInfo, 0, len(b.blobs))
	for _, name := range slices.Sorted(maps.Keys(b.blobs)) {
		blobs = append(blobs, eventlog.BlobInfo{Name: name, Size: b.blobs[name].size})
	}
	return blobs, nil
}

// Blob implements eventlog.Log.
func (b *Bundle) Blob(_ context.Context, name string) ([]byte, error) {
	place, ok := b.blobs[name]
	if !ok {
		return nil, errors.Wrapf(eventlog.ErrNoBlob, "%s", name)
	}
	return readExtent(b.in, place)
}

// Close closes the file.
func (b *Bundle) Close() error {
	if b.file == nil {
		return nil
	}
	return errors.WithStack(b.file.Close())
}
