package blocks

import (
	"bytes"
	"encoding/binary"
	"os"

	"github.com/cockroachdb/errors"
)

// The server's index is two bytes that name the format, numbers as varints in the order
// of writeIndex, the last eight bytes of the newest file, and a checksum of all that.
const indexMagic, indexVersion = 11, 4

// extent is what the index says about one file.
type extent struct {
	number      int
	bytes       uint64 // of its messages
	first, last uint64
	// The server uses the times to find the messages of its duplicate window, which it then reads.
	firstTime, lastTime int64
}

// writeIndex describes files that hold one unbroken run of messages. tail is the end of the newest.
//
// It need not be synced or whole after a crash, because each start writes it anew. It is written
// in place, so that it usually needs no new room on a full disk.
func (s Store) writeIndex(extents []extent, tail []byte) error {
	oldest, newest := extents[0], extents[len(extents)-1]
	messages := newest.last - oldest.first + 1
	var size uint64
	for _, e := range extents {
		size += e.bytes
	}
	index := []byte{indexMagic, indexVersion}
	unsigned := func(values ...uint64) {
		for _, value := range values {
			index = binary.AppendUvarint(index, value)
		}
	}
	signed := func(value int64) { index = binary.AppendVarint(index, value) }

	unsigned(messages, size, oldest.first)
	signed(oldest.firstTime)
	unsigned(newest.last)
	signed(newest.lastTime)

	const subjects = 1
	unsigned(subjects, uint64(len(s.Subject)))
	index = append(index, s.Subject...)
	unsigned(messages, uint64(oldest.number), uint64(newest.number))

	unsigned(uint64(len(extents)))
	for _, e := range extents {
		unsigned(uint64(e.number), e.bytes, e.first)
		signed(e.firstTime - oldest.firstTime)
		unsigned(e.last)
		signed(e.lastTime - oldest.firstTime)
		const deleted, expiring, scheduled = 0, 0, 0
		unsigned(deleted, expiring, scheduled)
	}
	unsigned(uint64(newest.number))
	index = append(index, tail...)

	checksum, err := newChecksum(s.Stream)
	if err != nil {
		return err
	}
	checksum.Write(index)
	index = checksum.Sum(index)

	file, err := os.OpenFile(s.indexPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return errors.WithStack(err)
	}
	if _, err := file.Write(index); err != nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(file.Truncate(int64(len(index))), file.Close())
}

// readIndex returns, by number, what the index on the disk says about the files that were full when it
// was written, however long ago. Times are left out. An index that is missing or torn says nothing.
func (s Store) readIndex() map[int]extent {
	index, err := os.ReadFile(s.indexPath())
	if err != nil || len(index) < 2+checksumSize || index[0] != indexMagic || index[1] != indexVersion {
		return nil
	}
	checksum, err := newChecksum(s.Stream)
	if err != nil {
		return nil
	}
	end := len(index) - checksumSize
	checksum.Write(index[:end])
	if !bytes.Equal(checksum.Sum(nil), index[end:]) {
		return nil
	}

	// A signed varint takes the same bytes as an unsigned one, so one function can pass over both.
	rest := bytes.NewBuffer(index[2:end])
	next := func() uint64 {
		value, _ := binary.ReadUvarint(rest)
		return value
	}
	skip := func(numbers int) {
		for range numbers {
			next()
		}
	}
	skip(6) // the totals
	if subjects := next(); subjects != 1 {
		return nil
	}
	rest.Next(int(next()))
	skip(3) // the subject's count and files

	extents := map[int]extent{}
	for files := next(); files > 1 && rest.Len() > 0; files-- {
		var e extent
		e.number = int(next())
		e.bytes = next()
		e.first = next()
		skip(1)
		e.last = next()
		skip(1)
		if deleted := next(); deleted > 0 {
			break // a list of them follows, which only a damaged log has
		}
		skip(2)
		if e.first <= e.last {
			extents[e.number] = e
		}
	}
	return extents
}
