package bundle

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

const (
	magic   = "BERTHLOG"
	version = 1
)

// A record is its kind (1 byte), length (4), content, and the checksum (4) of the file up to there.
const (
	kindStart = 'S' // the position before the first frame
	kindName  = 'N' // of the blob in the next record
	kindBlob  = 'B'
	kindFrame = 'F'
	kindEnd   = 'E' // the position after the last frame

	prefixSize  = 5
	maxNameSize = 255
	maxBlobSize = 1 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer writes a bundle. The file is not one until Finish has returned nil.
type Writer struct {
	out *bufio.Writer
	sum uint32
	at  eventlog.Position
}

// NewWriter begins a bundle whose first frame follows start.
func NewWriter(out io.Writer, start eventlog.Position) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), at: start}
	// The buffer keeps a failure, and every later call returns it.
	_ = w.write(append([]byte(magic), version))
	_ = w.position(kindStart)
	return w
}

// Frame adds the next frame.
func (w *Writer) Frame(f eventlog.Frame) error {
	if f.Start() != w.at {
		return eventlog.Damaged(w.at.Frame+1, "the chain is broken: frame %d does not follow frame %d", f.Index, w.at.Frame)
	}
	w.at = f.End()
	return w.record(kindFrame, f.Data)
}

// Blob adds a blob.
func (w *Writer) Blob(name string, data []byte) error {
	if len(name) > maxNameSize || len(data) > maxBlobSize {
		return errors.Newf("the blob %s, of %d bytes, is too large for a bundle", name, len(data))
	}
	_ = w.record(kindName, []byte(name))
	return w.record(kindBlob, data)
}

// Finish writes the end mark.
func (w *Writer) Finish() error {
	_ = w.position(kindEnd)
	return errors.Wrap(w.out.Flush(), "writing the bundle")
}

func (w *Writer) position(kind byte) error {
	c := wire.Writer(nil)
	eventlog.CodePosition(c, &w.at)
	return w.record(kind, c.Buffer())
}

func (w *Writer) record(kind byte, content []byte) error {
	_ = w.write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(content))))
	_ = w.write(content)
	_, err := w.out.Write(binary.BigEndian.AppendUint32(nil, w.sum))
	return errors.Wrap(err, "writing the bundle")
}

func (w *Writer) write(data []byte) error {
	w.sum = crc32.Update(w.sum, castagnoli, data)
	_, err := w.out.Write(data)
	return errors.WithStack(err)
}
