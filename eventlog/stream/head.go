package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

const (
	headVersion = 1
	// Every record has the same length and fits a sector, so it is replaced by one write.
	headLayout     = "berth-head %d\nframe %20d\nevent %20d\nhash %s\nfirst %20d\ngeneration %26s\nclosed %5t\n"
	checksumLayout = "crc32 %08x\n"
)

// head is what is kept outside the stream, to tell a log that lost frames from a short one.
type head struct {
	eventlog.Position
	first      uint64 // retention has removed nothing from this frame on
	generation string
	closed     bool // the embedded server stopped cleanly; the format has it, and no start depends on it
}

func (h head) encode() []byte {
	text := fmt.Appendf(nil, headLayout, headVersion, h.Frame, h.Seq, h.Hash, h.first, cmp.Or(h.generation, "-"), h.closed)
	return fmt.Appendf(text, checksumLayout, crc32.ChecksumIEEE(text))
}

func decodeHead(data []byte, place string) (head, error) {
	unreadable := errors.WithHint(eventlog.Damaged(0, "the recorded head in %s cannot be read", place),
		"Removing that record lets the log open, but a cut tail then goes unnoticed.")
	end := bytes.LastIndex(data, []byte("crc32 "))
	if end < 0 || string(data[end:]) != fmt.Sprintf(checksumLayout, crc32.ChecksumIEEE(data[:end])) {
		return head{}, unreadable
	}
	var h head
	var version uint64
	var hash string
	_, err := fmt.Sscanf(string(data), headLayout, &version, &h.Frame, &h.Seq, &hash, &h.first, &h.generation, &h.closed)
	if err := eventlog.CheckVersion("head", version, headVersion); err != nil {
		return head{}, errors.Wrapf(err, "%s", place)
	}
	if err == nil {
		h.Hash, err = eventlog.ParseHash(hash)
	}
	if err != nil {
		return head{}, unreadable
	}
	h.generation = strings.TrimPrefix(h.generation, "-")
	return h, nil
}

// readHead returns the zero head if none was ever written.
func readHead(path string) (h head, err error) {
	// A read can overlap the writer's write, which the checksum shows.
	for range 3 {
		data, readErr := os.ReadFile(path)
		if errors.Is(readErr, fs.ErrNotExist) || readErr == nil && len(data) == 0 {
			return head{}, nil
		}
		if readErr != nil {
			return head{}, errors.WithStack(readErr)
		}
		h, err = decodeHead(data, path)
		if err == nil {
			break
		}
	}
	return h, err
}

// openHead opens the file for writing in place. It is made whole or not at all, because
// a power cut can leave a new file with its size and without its content.
func openHead(path string, h head) (*os.File, error) {
	if !exists(path) {
		if err := durable.WriteBytes(path, h.encode()); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	return file, errors.WithStack(err)
}

// of returns what the head says about a log of the given generation.
func (h head) of(generation string) head {
	if generation != "" && generation != h.generation {
		return head{generation: generation}
	}
	return h
}
