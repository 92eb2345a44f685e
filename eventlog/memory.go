package eventlog

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"
)

// Memory is a Store that lives in memory, with the same fencing as the stream. The zero Memory is empty.
type Memory struct {
	mu     sync.Mutex
	head   Position
	frames []Frame
	bytes  int64
	blobs  map[string][]byte
}

func (m *Memory) first() uint64 { return m.head.Frame + 1 - uint64(len(m.frames)) }

// Bounds implements Log.
func (m *Memory) Bounds(context.Context) (Bounds, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Bounds{First: m.first(), Last: m.head.Frame, Bytes: m.bytes, Head: m.head}, nil
}

// Frame implements Log.
func (m *Memory) Frame(_ context.Context, index uint64) (Frame, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index < m.first() {
		return Frame{}, errors.Wrapf(ErrPurged, "frame %d", index)
	}
	if index > m.head.Frame {
		return Frame{}, Damaged(index, "the log ends at frame %d", m.head.Frame)
	}
	return m.frames[index-m.first()], nil
}

// Frames implements Log.
func (m *Memory) Frames(ctx context.Context, first, last uint64) iter.Seq2[Frame, error] {
	return EachFrame(ctx, m, first, last)
}

// Append implements Store.
func (m *Memory) Append(_ context.Context, f Frame) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case f.Start() == m.head:
		m.head = f.End()
		m.frames = append(m.frames, f)
		m.bytes += int64(len(f.Data))
		return nil
	case f.Index > m.head.Frame+1:
		return errors.Newf("frame %d cannot follow frame %d", f.Index, m.head.Frame)
	case f.Index >= m.first() && f.Index <= m.head.Frame && m.frames[f.Index-m.first()].Hash == f.Hash:
		return nil // The same frame is appended again.
	default:
		return errors.Wrapf(ErrFenced, "frame %d", f.Index)
	}
}

// Purge implements Store.
func (m *Memory) Purge(_ context.Context, first uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if first <= 1 || first > m.head.Frame {
		return errors.Newf("cannot purge up to frame %d of %d", first, m.head.Frame)
	}
	for m.first() < first {
		m.bytes -= int64(len(m.frames[0].Data))
		m.frames[0] = Frame{} // The array must not keep the frame's bytes alive.
		m.frames = m.frames[1:]
	}
	return nil
}

// Blobs implements Log.
func (m *Memory) Blobs(context.Context) ([]BlobInfo, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	blobs := make([]BlobInfo, 0, len(m.blobs))
	for _, name := range slices.Sorted(maps.Keys(m.blobs)) {
		blobs = append(blobs, BlobInfo{Name: name, Size: int64(len(m.blobs[name]))})
	}
	return blobs, nil
}

// Blob implements Log.
func (m *Memory) Blob(_ context.Context, name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.blobs[name]
	if !ok {
		return nil, errors.Wrapf(ErrNoBlob, "%s", name)
	}
	return slices.Clone(data), nil
}

// PutBlob implements Store.
func (m *Memory) PutBlob(_ context.Context, name string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.blobs == nil {
		m.blobs = map[string][]byte{}
	}
	m.blobs[name] = slices.Clone(data)
	return nil
}

// DeleteBlob implements Store.
func (m *Memory) DeleteBlob(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.blobs, name)
	return nil
}
