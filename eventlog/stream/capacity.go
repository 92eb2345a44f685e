package stream

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// The refusals of a message for lack of room.
const (
	errAccountFull jetstream.ErrorCode = 10002
	errServerFull  jetstream.ErrorCode = 10023
	errStoreFailed jetstream.ErrorCode = 10077 // which has other causes too
)

// Room returns the bytes that frames and blobs may take in all.
func (s *Stream) Room(ctx context.Context) (eventlog.Room, error) {
	if !s.external() {
		// Others may have filled the volume since the start.
		room, err := roomFor(directory(s.options.Dir))
		return eventlog.Room{Limit: s.limit, Capacity: min(room, s.limit)}, err
	}
	r, err := s.readReservation(ctx)
	if err != nil {
		return eventlog.Room{}, err
	}
	limit := r.capacity()
	if limit == 0 {
		account, err := s.readAccount(ctx, r)
		if err != nil {
			return eventlog.Room{}, err
		}
		limit = account.limit
	}
	return eventlog.Room{Limit: limit, Capacity: limit}, nil
}

// Full reports whether a frame is waiting because the log has reached its own limit, so that only retention
// can make room. It is false when others have filled the account, the server or the volume. It makes no request.
func (s *Stream) Full() bool { return s.full.Load() }

func (s *Stream) external() bool { return s.options.Remote.URL != "" }

// noteRefusal looks at the result of an attempt to append, and returns it with the cause of any lack of room.
func (s *Stream) noteRefusal(ctx context.Context, err error) error {
	var refusal *jetstream.APIError
	full := false
	switch {
	case !errors.As(err, &refusal):
	case !s.external():
		full = refusal.ErrorCode == errServerFull // the embedded server holds nothing else
	case refusal.ErrorCode == errStoreFailed && strings.Contains(refusal.Description, "maximum bytes"):
		full = !s.growReservation(ctx)
	case refusal.ErrorCode == errAccountFull || refusal.ErrorCode == errServerFull:
		err = errors.Wrap(err, "the NATS account or server is full, and no history is removed to make room for other streams")
	}
	s.full.Store(full)
	return err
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
