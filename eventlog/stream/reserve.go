package stream

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A log with no size of its own starts with defaultReservation, and asks for more as it grows.
	defaultReservation = 1 << 30
	// smallestWanted leaves a log with a small retention size room for a burst.
	smallestWanted = 256 << 20
	// smallestReservation is asked for even while other streams fill the account.
	smallestReservation = 4 << 20

	// askAgainAfter spaces out requests for room that came to nothing.
	askAgainAfter = time.Minute

	// The refusals of a MaxBytes: by the account or a server, and by the account's limit for one stream.
	errNoStorage      jetstream.ErrorCode = 10047
	errStreamTooLarge jetstream.ErrorCode = 10122
)

// reserve brings an external log's reservation up to date, with room for a blob of the given size.
// A failure is only logged: the log works on within the room that it has, and the next snapshot tries again.
func (s *Stream) reserve(ctx context.Context, blobSize int) {
	s.reserving.Lock()
	defer s.reserving.Unlock()
	r, err := s.readReservation(ctx)
	if err == nil {
		// The object store adds a header to each chunk, and a message that describes the object.
		r.snapshots.used += int64(blobSize + blobSize/64 + 4<<10)
		err = s.adjust(ctx, r)
	}
	s.warnOfReservation(ctx, err)
}

func (s *Stream) adjust(ctx context.Context, r reservation) error {
	if r.manual {
		if r.snapshots.limit >= r.snapshots.used {
			return nil
		}
		return s.limitSnapshots(ctx, max(r.frames.limit/4, 2*r.snapshots.used))
	}
	total, err := s.nextTotal(ctx, r)
	if err != nil || total == 0 {
		return err
	}
	return s.divide(ctx, r, total)
}

// growReservation is for a stream that has met its MaxBytes. It reports whether the stream has more room now.
func (s *Stream) growReservation(ctx context.Context) bool {
	s.reserving.Lock()
	defer s.reserving.Unlock()
	r, err := s.readReservation(ctx)
	if err != nil || r.manual {
		return false
	}
	total, err := s.nextTotal(ctx, r)
	if err == nil && total > r.total {
		err = s.divide(ctx, r, total)
	}
	s.warnOfReservation(ctx, err)
	return err == nil && total > r.total
}

func (s *Stream) warnOfReservation(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("cannot reserve room for the log on NATS: it must have room left, and let this user update the log's streams",
			"err", err.Error())
	}
}

// wanted is the total that the log would have if NATS had room to spare. Retention keeps it half empty.
func (s *Stream) wanted(r reservation) int64 {
	switch size := s.options.RetentionBytes; {
	case size > 0:
		const largest = 1 << 60 // so that no sum overflows
		return max(2*min(size, largest), smallestWanted, r.used()*3/2)
	case r.total == 0 || r.used() > r.total/8*3:
		return max(defaultReservation, 4*r.used())
	default:
		return r.total
	}
}

// nextTotal returns the total that the log should have now, and asks NATS for more room if that is worthwhile.
// What others use never makes it return less than the present total.
func (s *Stream) nextTotal(ctx context.Context, r reservation) (int64, error) {
	wanted := s.wanted(r)
	if wanted <= r.total {
		return wanted, nil
	}
	if time.Since(s.refusedRoom) < askAgainAfter {
		return r.total, nil
	}
	account, err := s.readAccount(ctx, r)
	if err != nil {
		return 0, err
	}
	ceiling := 2*wanted + account.unreserved
	if account.limit > 0 {
		ceiling = min(ceiling, account.limit)
	}
	worthAsking := r.total + r.total/16
	if s.fairShare(r, ceiling, account) <= worthAsking {
		return r.total, nil
	}

	s.refusedRoom = time.Now()
	room, err := s.findRoom(ctx, r, ceiling)
	if err != nil {
		return 0, err
	}
	total := max(s.fairShare(r, room, account), r.total)
	if total > worthAsking {
		s.refusedRoom = time.Time{}
		s.logger.Info("reserving room for the log on NATS", "bytes", total)
	}
	// The search has left its last request in force.
	return total, s.limitFrames(ctx, total-r.snapshots.limit, r.total)
}

// fairShare is how much to take of the room that NATS would grant: half of what is free, and up to
// seven eighths if the history or the retention size needs it. The rest is for other streams.
func (s *Stream) fairShare(r reservation, room int64, account account) int64 {
	free := room - account.unreserved
	share := free / 8 * 7
	if s.options.RetentionBytes == 0 {
		share = max(free/2, min(share, 4*r.used()))
	}
	if r.total == 0 {
		// A log that had no limit keeps its history, whatever others hold just now.
		comfortable := min(max(r.used()*5/2, smallestReservation), room/8*7)
		bare := min(r.used()*5/4+2*limitMargin, room)
		share = max(share, comfortable, bare)
	}
	return min(share, s.wanted(r))
}

// findRoom returns about the largest total, up to ceiling, that NATS grants.
// A client cannot read a server's max_file_store, so it can only ask, and halve the gap after each answer.
func (s *Stream) findRoom(ctx context.Context, r reservation, ceiling int64) (int64, error) {
	granted := r.total
	low := max(r.total, r.frames.used+limitMargin+max(r.snapshots.used, r.snapshots.limit))
	high := ceiling
	for total := ceiling; total > low && high-low > high/64; total = low + (high-low)/2 {
		err := s.limitFrames(ctx, total-r.snapshots.limit, r.total)
		switch {
		case err == nil:
			granted = total
			low = total
		case refusedWith(err, errNoStorage, errStreamTooLarge):
			high = total
		default:
			return 0, err
		}
	}
	if granted == 0 {
		return 0, errors.Newf("NATS grants no more than the %d bytes that the log holds", r.used())
	}
	return granted, nil
}
