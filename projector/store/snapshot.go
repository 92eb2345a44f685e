package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"iter"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
)

const maxEntrySize = 64 << 20

// snapshot is the state at a frame boundary, as it is stored.
type snapshot struct {
	at     eventlog.Position
	digest string
	size   uint64 // of the entries before compression
	packed []byte
}

func (s *snapshot) codeHeader(c *wire.Coder) {
	eventlog.CodePosition(c, &s.at)
	wire.String(c, &s.digest)
	wire.Uint(c, &s.size)
}

func newSnapshot(at eventlog.Position, entries iter.Seq[projector.Entry]) (s snapshot, err error) {
	s.at = at
	s.packed, err = pack(func(out io.Writer) {
		var scratch []byte
		s.digest = projector.DigestOf(tap(entries, func(entry projector.Entry) {
			c := wire.Writer(scratch[:0])
			wire.Bytes(c, &entry.Key)
			wire.Bytes(c, &entry.Value)
			scratch = c.Buffer()
			s.size += uint64(len(scratch))
			_, _ = out.Write(scratch)
		}))
	})
	return s, err
}

// tap passes the entries on, and calls see with each, so that one pass can both digest and store them.
func tap(entries iter.Seq[projector.Entry], see func(projector.Entry)) iter.Seq[projector.Entry] {
	return func(yield func(projector.Entry) bool) {
		for entry := range entries {
			see(entry)
			if !yield(entry) {
				return
			}
		}
	}
}

func (s snapshot) encode() []byte {
	c := wire.Writer(nil)
	s.codeHeader(c)
	return snapshotFormat.wrap(c.Buffer(), s.packed)
}

func decodeSnapshot(data []byte) (snapshot, error) {
	content, err := snapshotFormat.unwrap(data)
	if err != nil {
		return snapshot{}, err
	}
	var s snapshot
	c := wire.Reader(content)
	s.codeHeader(c)
	if s.size > maxUnpacked {
		return snapshot{}, errors.Newf("it claims %d bytes of state, over the limit of %d", s.size, maxUnpacked)
	}
	s.packed = c.Buffer()
	return s, c.Err()
}

// scan hands use the entries, each valid until the next.
func (s snapshot) scan(use func(iter.Seq[projector.Entry]) error) error {
	return unpack(s.packed, int64(s.size), func(unpacked io.Reader) error {
		in := bufio.NewReaderSize(unpacked, 64<<10)
		var key, value bytes.Buffer
		var failure error
		err := use(func(yield func(projector.Entry) bool) {
			for {
				_, failure = in.Peek(1)
				if failure != nil {
					return
				}
				// The end of the data is sound only between two entries, so here io.EOF is not wrapped.
				if err := errors.CombineErrors(readField(in, &key), readField(in, &value)); err != nil {
					failure = errors.Newf("an entry cannot be read: %v", err)
					return
				}
				if !yield(projector.Entry{Key: key.Bytes(), Value: value.Bytes()}) {
					return
				}
			}
		})
		if failure != nil && !errors.Is(failure, io.EOF) {
			return failure
		}
		return err
	})
}

// readField grows field as bytes arrive, so a false length allocates nothing.
func readField(in *bufio.Reader, field *bytes.Buffer) error {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return errors.WithStack(err)
	}
	if size > maxEntrySize {
		return errors.Newf("it claims %d bytes", size)
	}
	field.Reset()
	for field.Len() < int(size) {
		part, err := in.Peek(min(int(size)-field.Len(), in.Size()))
		if err != nil {
			return errors.WithStack(err)
		}
		field.Write(part)
		_, _ = in.Discard(len(part))
	}
	return nil
}

// check confirms that the entries have the digest.
func (s snapshot) check() error {
	return s.scan(func(entries iter.Seq[projector.Entry]) error {
		if digest := projector.DigestOf(entries); digest != s.digest {
			return errors.Newf("its entries have the digest %.12s, not %.12s", digest, s.digest)
		}
		return nil
	})
}

// restore builds the state, and checks the digest on a second goroutine meanwhile.
func (s snapshot) restore() (state *projector.State, err error) {
	checked := make(chan error, 1)
	go func() { checked <- s.check() }()
	err = s.scan(func(entries iter.Seq[projector.Entry]) error {
		state, err = projector.Restore(entries)
		return err
	})
	if err := errors.CombineErrors(<-checked, err); err != nil {
		return nil, err
	}
	if state.Seq() != s.at.Seq {
		return nil, errors.Newf("it holds the state after event %d, not %d", state.Seq(), s.at.Seq)
	}
	return state, nil
}
