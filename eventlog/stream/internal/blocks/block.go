package blocks

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/minio/highwayhash"
)

// A record is its length (4 bytes), sequence (8), time (8), the subject's length (2), the
// subject, the headers behind their length (4) if it has any, the message, and a checksum (8).
const (
	prefixSize   = 22
	checksumSize = 8
	hasHeaders   = 1 << 31       // in the length
	notMessage   = 1<<63 | 1<<62 // in the sequence: erased, or a tombstone

	maxBlockSize = 64 << 20 // the server's blocks are 8 MB
)

type record struct {
	seq  uint64
	time int64
	data []byte
	// offset and size place the whole record in its file.
	offset, size int
}

// block is the intact messages of one file, in order.
type block struct {
	path    string
	content []byte
	records []record
	fault   string // the first thing wrong with the file
	sound   int    // the number of bytes before the fault, or all
	// messagesAfterFault says that messages follow the fault, and would be cut off with it.
	messagesAfterFault bool
}

func newChecksum(key string) (hash.Hash64, error) {
	sum := sha256.Sum256([]byte(key))
	checksum, err := highwayhash.New64(sum[:])
	return checksum, errors.WithStack(err)
}

func (s Store) readBlock(number int) (*block, error) {
	path := s.path(number)
	content, err := readFile(path, maxBlockSize)
	if err != nil {
		return nil, err
	}
	checksum, err := newChecksum(fmt.Sprintf("%s-%d", s.Stream, number))
	if err != nil {
		return nil, err
	}
	b := &block{path: path, content: content, sound: len(content)}
	for offset := 0; offset < len(content); {
		r, fault := parseRecord(content, offset, checksum)
		if fault != "" {
			b.note(fault, offset)
			offset = s.nextRecord(content, offset)
			continue
		}
		if r.seq != 0 && r.seq&notMessage == 0 {
			b.records = append(b.records, r)
			b.messagesAfterFault = b.fault != ""
		}
		offset += r.size
	}
	return b, nil
}

// nextRecord returns where a message may begin after a damaged record. That
// record's length cannot be trusted, so this looks for the subject that every message has.
func (s Store) nextRecord(content []byte, damaged int) int {
	from := min(damaged+prefixSize+1, len(content))
	distance := bytes.Index(content[from:], []byte(s.Subject))
	if distance < 0 {
		return len(content)
	}
	return from + distance - prefixSize
}

// readFirstSequence reads only the start of a file, and so cannot use the record's checksum. It relies instead on the
// sequence being there twice, since each message names the one before it in a header. It returns 0 unless the two agree.
func (s Store) readFirstSequence(number int) (uint64, error) {
	const enough = 256
	start, err := readFile(s.path(number), enough)
	if err != nil || len(start) < prefixSize {
		return 0, err
	}
	seq := binary.LittleEndian.Uint64(start[4:])
	if !bytes.Contains(start, fmt.Appendf(nil, "Nats-Expected-Last-Sequence: %d\r\n", seq-1)) {
		return 0, nil
	}
	return seq, nil
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	data := make([]byte, min(info.Size(), limit))
	_, err = io.ReadFull(file, data)
	return data, errors.Wrapf(err, "reading %s", path)
}

func (b *block) note(fault string, offset int) {
	if b.fault == "" {
		b.fault = fmt.Sprintf("the record at byte %d of %s %s", offset, b.path, fault)
		b.sound = offset
	}
}

// parseRecord returns the record at an offset, or what is wrong with it.
func parseRecord(content []byte, offset int, checksum hash.Hash64) (r record, fault string) {
	const cutShort, altered = "is cut short", "fails its checksum"
	le := binary.LittleEndian
	raw := content[offset:]
	if len(raw) < prefixSize {
		return record{}, cutShort
	}
	size := int(le.Uint32(raw) &^ hasHeaders)
	if size < prefixSize+checksumSize || size > len(raw) {
		return record{}, cutShort
	}
	rest, want := raw[prefixSize:size-checksumSize], raw[size-checksumSize:size]
	subjectSize := int(le.Uint16(raw[20:]))
	if subjectSize > len(rest) {
		return record{}, altered
	}
	subject, rest := rest[:subjectSize], rest[subjectSize:]
	headerSize := 0
	if le.Uint32(raw)&hasHeaders != 0 {
		if len(rest) < 4 || int64(le.Uint32(rest)) > int64(len(rest)-4) {
			return record{}, altered
		}
		headerSize = int(le.Uint32(rest))
		rest = rest[4:]
	}
	checksum.Reset()
	checksum.Write(raw[4:20])
	checksum.Write(subject)
	checksum.Write(rest)
	if !bytes.Equal(checksum.Sum(nil), want) {
		return record{}, altered
	}
	return record{seq: le.Uint64(raw[4:]), time: int64(le.Uint64(raw[12:])), data: rest[headerSize:], offset: offset, size: size}, ""
}
