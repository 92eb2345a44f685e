package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/errors"
	"github.com/klauspost/compress/zstd"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	zstdWindow = 512 << 10
	// maxUnpacked bounds what one blob may expand to.
	maxUnpacked = 2 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// envelope is the outside of a blob: a magic string, a version, the content and a checksum of it all.
type envelope struct {
	name, magic string
	version     byte
}

var (
	snapshotFormat = envelope{name: "snapshot", magic: "BERTHSNP", version: 2}
	indexFormat    = envelope{name: "pod index", magic: "BERTHIDX", version: 2}
	filterFormat   = envelope{name: "pod filter", magic: "BERTHFLT", version: 1}
	cacheFormat    = envelope{name: "state cache", magic: "BERTHDB", version: 2}
)

func (e envelope) wrap(content ...[]byte) []byte {
	data := append([]byte(e.magic), e.version)
	for _, part := range content {
		data = append(data, part...)
	}
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func (e envelope) unwrap(data []byte) ([]byte, error) {
	end := len(data) - crc32.Size
	if end <= len(e.magic) || string(data[:len(e.magic)]) != e.magic {
		return nil, errors.Newf("it is not a %s", e.name)
	}
	if crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errors.New("it is cut or corrupt: its checksum does not match")
	}
	return data[len(e.magic)+1 : end], eventlog.CheckVersion(e.name, uint64(data[len(e.magic)]), uint64(e.version))
}

// pack compresses what write writes, which cannot fail.
func pack(write func(io.Writer)) ([]byte, error) {
	var packed bytes.Buffer
	out, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(zstdWindow), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	write(out)
	err = out.Close()
	return packed.Bytes(), errors.WithStack(err)
}

// unpack lets read read at most limit decompressed bytes.
func unpack(packed []byte, limit int64, read func(io.Reader) error) error {
	in, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
	if err != nil {
		return errors.WithStack(err)
	}
	defer in.Close()
	return read(io.LimitReader(in, limit))
}
