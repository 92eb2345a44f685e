package delta

import (
	"bytes"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

type step struct {
	skip   int
	length uint64
	added  []byte
}

func (s *step) code(c *wire.Coder) {
	wire.Int(c, &s.skip)
	wire.Uint(c, &s.length)
	wire.Bytes(c, &s.added)
}

// Apply returns the version that a delta makes of old, which it does not change. The result may share old's memory.
// One of more than limit bytes is an error, since a short delta can copy the same range many times.
func Apply(old, delta []byte, limit int) ([]byte, error) {
	pieces := make([][]byte, 0, 16) // enough for most deltas, and small enough for the stack
	size, end := 0, 0
	for c := wire.Reader(delta); len(c.Buffer()) > 0; {
		var s step
		s.code(c)
		if err := c.Err(); err != nil {
			return nil, errors.Wrap(err, "the delta cannot be read")
		}
		if s.skip < -end || s.skip > len(old)-end || s.length > uint64(len(old)-end-s.skip) {
			return nil, errors.Newf("the delta reaches outside the %d bytes of the version before", len(old))
		}
		start := end + s.skip
		end = start + int(s.length)
		pieces = append(pieces, old[start:end], s.added)
		size += end - start + len(s.added)
		if size > limit {
			return nil, errors.Newf("the delta makes an object of more than %d bytes", limit)
		}
	}
	if len(pieces) == 2 && len(pieces[1]) == 0 {
		return pieces[0], nil // One range and nothing added needs no copy.
	}
	return bytes.Join(pieces, nil), nil
}
