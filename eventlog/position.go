package eventlog

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Hash is the SHA-256 of a frame. A frame holds the hash of the one before, so it stands for the whole log up to there.
type Hash [sha256.Size]byte

// ParseHash reads what String writes.
func ParseHash(text string) (Hash, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != sha256.Size {
		return Hash{}, errors.Newf("%q is not a frame hash of 64 hexadecimal digits", text)
	}
	return Hash(raw), nil
}

// String returns the hash in hex.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText makes JSON show the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (h *Hash) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHash(string(text))
	return err
}

// Position is the end of a frame. The zero Position is the start of a log.
type Position struct {
	Frame uint64 `json:"frame"`
	Seq   uint64 `json:"sequence"` // the last event that is complete here
	Hash  Hash   `json:"hash"`
}

// CodePosition writes or reads a position.
func CodePosition(c *wire.Coder, p *Position) {
	wire.Uint(c, &p.Frame)
	wire.Uint(c, &p.Seq)
	raw := p.Hash[:]
	wire.Bytes(c, &raw)
	if !c.Reading() {
		return
	}
	if len(raw) != len(p.Hash) {
		c.Fail(errors.Newf("a hash has %d bytes", len(raw)))
	}
	copy(p.Hash[:], raw)
}
