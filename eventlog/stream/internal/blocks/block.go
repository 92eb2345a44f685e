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
	data []byte
}

// block is the intact messages of one file, in order.
type block struct {
	path    string
	records []record
	fault   string // the first thing wrong with the file
	// stranded says that messages follow the fault, and would be cut off with it.
	stranded bool
}

func readBlock(path, stream string, number int) (*block, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", stream, number))
	checksum, err := highwayhash.New64(key[:])
	if err != nil {
		return nil, errors.WithStack(err)
	}
	b := &block{path: path}
	for offset := 0; offset < len(data); {
		rest := data[offset:]
		size := 0
		if len(rest) >= prefixSize {
			size = int(binary.LittleEndian.Uint32(rest) &^ hasHeaders)
		}
		if size < prefixSize+checksumSize || size > len(rest) {
			b.note("the record at byte %d of %s is cut short", offset)
			break
		}
		r, ok := parseRecord(rest[:size], checksum)
		if !ok {
			b.note("the record at byte %d of %s fails its checksum", offset)
		} else if r.seq != 0 && r.seq&notMessage == 0 {
			b.records, b.stranded = append(b.records, r), b.fault != ""
		}
		offset += size
	}
	return b, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	data := make([]byte, min(info.Size(), maxBlockSize))
	_, err = io.ReadFull(file, data)
	return data, errors.Wrapf(err, "reading %s", path)
}

func (b *block) note(format string, offset int) {
	if b.fault == "" {
		b.fault = fmt.Sprintf(format, offset, b.path)
	}
}

func parseRecord(raw []byte, checksum hash.Hash64) (record, bool) {
	le := binary.LittleEndian
	rest, want := raw[prefixSize:len(raw)-checksumSize], raw[len(raw)-checksumSize:]
	subjectSize := int(le.Uint16(raw[20:]))
	if subjectSize > len(rest) {
		return record{}, false
	}
	subject, rest := rest[:subjectSize], rest[subjectSize:]
	headerSize := 0
	if le.Uint32(raw)&hasHeaders != 0 {
		if len(rest) < 4 || int64(le.Uint32(rest)) > int64(len(rest)-4) {
			return record{}, false
		}
		headerSize, rest = int(le.Uint32(rest)), rest[4:]
	}
	checksum.Reset()
	checksum.Write(raw[4:20])
	checksum.Write(subject)
	checksum.Write(rest)
	return record{le.Uint64(raw[4:]), rest[headerSize:]}, bytes.Equal(checksum.Sum(nil), want)
}
