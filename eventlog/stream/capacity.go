package stream

import (
	"context"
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
		return s.server.room()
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

// noteRefusal takes the result of an attempt to append. If the frame was refused for lack of room, it asks an external
// server for more, and notes whether the log is full. It returns the error, with an explanation if others took the room.
func (s *Stream) noteRefusal(ctx context.Context, err error) error {
	full := false
	switch {
	case !s.external():
		full = refusedWith(err, errAccountFull) // The embedded server's account holds nothing but the log.
	case refusedWith(err, errStoreFailed) && strings.Contains(err.Error(), "maximum bytes"):
		grown := s.growReservation(ctx)
		full = !grown
	case refusedWith(err, errAccountFull, errServerFull):
		err = errors.Wrap(err, "the NATS account or server is full, and no history is removed to make room for other streams")
	}
	s.full.Store(full)
	return err
}
