package stream

import (
	"context"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"
)

// The refusals for lack of room.
const (
	errAccountFull jetstream.ErrorCode = 10002
	errServerFull  jetstream.ErrorCode = 10023
)

// Capacity returns the bytes that frames and blobs may take in all, or 0 if that is not known.
// A client sees an external server's own limit only by meeting it.
func (s *Stream) Capacity(ctx context.Context) (int64, error) {
	if s.server != nil {
		// Others may have filled the volume since the start.
		room, err := roomFor(directory(s.options.Dir))
		return min(room, s.limit), err
	}
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return 0, errors.Wrap(err, "reading the NATS account's limits")
	}
	var refusal *jetstream.APIError
	if errors.As(s.Ready(), &refusal) && (refusal.ErrorCode == errAccountFull || refusal.ErrorCode == errServerFull) {
		bounds, err := s.Bounds(ctx)
		if err != nil {
			return 0, err
		}
		// The highest such size counts, or each removal that is not yet enough would halve the history again.
		s.fullAt.Store(max(s.fullAt.Load(), bounds.Bytes))
	}
	config := s.stream.CachedInfo().Config
	var capacity int64
	for _, limit := range []int64{account.Limits.MaxStore / int64(config.Replicas), config.MaxBytes, s.fullAt.Load()} {
		if limit > 0 && (capacity == 0 || limit < capacity) {
			capacity = limit
		}
	}
	return capacity, nil
}

// roomFor returns the size that a directory's log may reach. The server recovers from its own
// limit, but not from a full disk, so a fifth of what is free stays for everything else.
func roomFor(d directory) (int64, error) {
	free, err := d.free()
	if err != nil {
		return 0, err
	}
	var used int64
	err = filepath.WalkDir(d.log(), func(_ string, entry fs.DirEntry, err error) error {
		// Retention may remove files while we count.
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				used += info.Size()
			}
		}
		return nil
	})
	return max(used+free/5*4, 1), errors.WithStack(err)
}
