package bundle

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// scanner goes through a bundle once, checks it and notes where everything is.
type scanner struct {
	bundle       *Bundle
	in           *bufio.Reader
	offset, size int64
	sum          uint32
	buf          []byte
}

func (s *scanner) scan() error {
	header, err := s.read(min(len(magic)+1, int(s.size)))
	if err != nil {
		return err
	}
	if n := min(len(header), len(magic)); n == 0 || string(header[:n]) != magic[:n] {
		return ErrNotBundle
	}
	if len(header) <= len(magic) {
		return s.cut()
	}
	if err := eventlog.CheckVersion("bundle", uint64(header[len(magic)]), version); err != nil {
		return err
	}
	var previous byte
	var name string
	for previous != kindEnd {
		start := s.offset
		kind, place, content, err := s.record()
		if err != nil {
			return err
		}
		// The start comes first and only once, and a name and its blob come together.
		if (kind == kindStart) != (previous == 0) || (kind == kindBlob) != (previous == kindName) {
			return s.damaged("the record at byte %d is out of place", start)
		}
		previous = kind
		switch kind {
		case kindStart:
			err = decodePosition(content, &s.bundle.start)
		case kindName:
			name = string(content)
		case kindBlob:
			s.bundle.blobs[name] = place
		case kindFrame:
			s.bundle.frames = append(s.bundle.frames, place)
			s.bundle.bytes += place.size
		case kindEnd:
			err = decodePosition(content, &s.bundle.end)
		}
		if err != nil {
			return s.damaged("the record at byte %d cannot be read: %v", start, err)
		}
	}
	return s.checkEnd()
}

func (s *scanner) checkEnd() error {
	b := s.bundle
	if s.offset != s.size {
		return eventlog.Damaged(0, "%d bytes follow the bundle's end mark", s.size-s.offset)
	}
	if b.end.Frame < b.start.Frame || b.end.Frame-b.start.Frame != uint64(len(b.frames)) {
		return eventlog.Damaged(0, "the bundle should hold frames %d to %d, and has %d", b.start.Frame+1, b.end.Frame, len(b.frames))
	}
	return nil
}

// record checks the next record. Its content is returned only if it is small.
func (s *scanner) record() (kind byte, place extent, content []byte, err error) {
	start := s.offset
	prefix, err := s.read(prefixSize)
	if err != nil {
		return 0, extent{}, nil, err
	}
	kind = prefix[0]
	place = extent{offset: s.offset, size: int64(binary.BigEndian.Uint32(prefix[1:]))}
	if place.size > sizeLimit(kind) {
		return 0, extent{}, nil, s.damaged("the record at byte %d is corrupt: its kind or length is impossible", start)
	}
	for left := int(place.size); left > 0; left -= len(content) {
		content, err = s.read(min(left, len(s.buf)))
		if err != nil {
			return 0, extent{}, nil, err
		}
	}
	var stored [crc32.Size]byte
	if _, err := io.ReadFull(s.in, stored[:]); err != nil {
		return 0, extent{}, nil, s.failure(err)
	}
	s.offset += crc32.Size
	if binary.BigEndian.Uint32(stored[:]) != s.sum {
		return 0, extent{}, nil, s.damaged("the record at byte %d is corrupt: its checksum does not match", start)
	}
	return kind, place, content, nil
}

// sizeLimit returns the largest size of a record of some kind, or -1 if there is no such kind.
func sizeLimit(kind byte) int64 {
	switch kind {
	case kindStart, kindEnd, kindName:
		return maxNameSize
	case kindFrame:
		return eventlog.MaxFrameSize
	case kindBlob:
		return maxBlobSize
	default:
		return -1
	}
}

// read returns bytes that are valid until the next call.
func (s *scanner) read(n int) ([]byte, error) {
	if _, err := io.ReadFull(s.in, s.buf[:n]); err != nil {
		return nil, s.failure(err)
	}
	s.offset += int64(n)
	s.sum = crc32.Update(s.sum, castagnoli, s.buf[:n])
	return s.buf[:n], nil
}

func (s *scanner) failure(err error) error {
	if errors.IsAny(err, io.EOF, io.ErrUnexpectedEOF) {
		return s.cut()
	}
	return errors.WithStack(err)
}

func (s *scanner) cut() error {
	return s.damaged("the bundle is cut short: it stops after %d bytes, before its end mark", s.size)
}

func (s *scanner) damaged(format string, args ...any) error {
	return &eventlog.Damage{Frame: s.bundle.start.Frame + uint64(len(s.bundle.frames)) + 1, Cause: fmt.Sprintf(format, args...)}
}

func decodePosition(content []byte, p *eventlog.Position) error {
	c := wire.Reader(content)
	eventlog.CodePosition(c, p)
	if p.Frame >= 1<<62 { // Such a number would overflow when frames are counted on from it.
		return errors.Newf("there is no frame %d", p.Frame)
	}
	return c.Finish()
}
