package eventlog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

const (
	// FormatVersion is the version of the frames that this package writes, and the newest that it reads.
	FormatVersion = 2

	// maxPayload bounds a frame's events before compression, well under NATS's default message limit.
	maxPayload = 512 << 10
	// MaxFrameSize bounds len(Frame.Data).
	MaxFrameSize = maxPayload + 128
	// maxEventSize bounds an event that spans frames.
	maxEventSize = 64 << 20
)

type frameFlags uint8

const (
	flagCompressed frameFlags = 1 << iota
	flagContinues             // the payload goes on with an event that an earlier frame began
	flagUnfinished            // the payload stops before the end of its event

	allFlags = flagCompressed | flagContinues | flagUnfinished
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Frame is one message of the log: whole events, or one piece of a large event.
// It ends the events First to First+Count-1. Frames are immutable.
type Frame struct {
	Index uint64    // from 1, with no gap
	First uint64    // the first event that the frame holds, wholly or in part
	Count uint64    // 0 in every piece of a large event but the last
	Time  time.Time // of event First
	Prev  Hash      // of the frame before
	Hash  Hash
	Data  []byte // the frame as it is stored

	flags   frameFlags
	size    uint32 // of the payload before compression
	payload []byte
}

// Start returns the position that the frame follows.
func (f Frame) Start() Position { return Position{Frame: f.Index - 1, Seq: f.First - 1, Hash: f.Prev} }

// End returns the position after the frame.
func (f Frame) End() Position {
	return Position{Frame: f.Index, Seq: f.First - 1 + f.Count, Hash: f.Hash}
}

// Ends reports whether event seq ends in this frame, and so is durable once the frame is.
func (f Frame) Ends(seq uint64) bool { return seq >= f.First && seq-f.First < f.Count }

func (f *Frame) codeHeader(c *wire.Coder) {
	start := f.Start()
	wire.Enum(c, &f.flags, 0, allFlags)
	CodePosition(c, &start)
	wire.Uint(c, &f.Count)
	wire.Time(c, &f.Time)
	wire.Uint(c, &f.size)
	f.Index = start.Frame + 1
	f.First = start.Seq + 1
	f.Prev = start.Hash
}

// fill completes a frame whose header fields are set.
func (f *Frame) fill(raw []byte) {
	f.size = uint32(len(raw))
	stored := compress(raw)
	if len(stored) < len(raw) {
		f.flags |= flagCompressed
	} else {
		stored = raw
	}
	c := wire.Writer(append(make([]byte, 0, len(stored)+MaxFrameSize-maxPayload), FormatVersion))
	f.codeHeader(c)
	data := append(c.Buffer(), stored...)
	f.Data = binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
	f.payload = f.Data[len(data)-len(stored) : len(data)]
	f.Hash = sha256.Sum256(f.Data)
}

// ParseFrame reads the frame that is stored at index. The frame keeps data.
// The error is a *Damage or a *NewerFormat.
func ParseFrame(index uint64, data []byte) (Frame, error) {
	damaged := func(format string, args ...any) (Frame, error) {
		return Frame{}, &Damage{Frame: index, Cause: fmt.Sprintf(format, args...), Stored: data}
	}
	if len(data) <= crc32.Size || len(data) > MaxFrameSize {
		return damaged("no frame has %d bytes", len(data))
	}
	// Every version ends in this checksum, so a flipped bit never passes for a newer format.
	body, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if crc32.Checksum(body, castagnoli) != binary.BigEndian.Uint32(sum) {
		return damaged("its checksum does not match")
	}
	if err := CheckVersion("frame", uint64(body[0]), FormatVersion); err != nil {
		return Frame{}, errors.Wrapf(err, "frame %d", index)
	}
	f := Frame{Data: data, Hash: sha256.Sum256(data)}
	c := wire.Reader(body[1:])
	f.codeHeader(c)
	if c.Err() != nil {
		return damaged("its header cannot be read: %v", c.Err())
	}
	f.payload = c.Buffer()
	if f.Index != index {
		return damaged("frame %d is stored in its place", f.Index)
	}
	if !f.plausible() {
		return damaged("its header claims %d events in %d bytes", f.Count, f.size)
	}
	return f, nil
}

// plausible reports whether BuildFrames could have written the header. Every event takes at least one byte.
func (f Frame) plausible() bool {
	switch {
	case f.size > maxPayload || f.Count > uint64(f.size) || f.First == 0 || f.First+f.Count < f.First:
		return false
	case f.flags&flagUnfinished != 0:
		return f.Count == 0
	case f.flags&flagContinues != 0:
		return f.Count == 1
	default:
		return f.Count > 0
	}
}

// raw returns the payload as it was before compression, in scratch if it needs room.
func (f Frame) raw(scratch *[]byte) ([]byte, error) {
	raw := f.payload
	if f.flags&flagCompressed != 0 {
		var err error
		raw, err = decompress(f.payload, int(f.size), scratch)
		if err != nil {
			return nil, err
		}
	}
	if len(raw) != int(f.size) {
		return nil, errors.Newf("it holds %d bytes, and its header says %d", len(raw), f.size)
	}
	return raw, nil
}
