package stream

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	// initialLimit is the MaxBytes with which the stream and the object store are created, since an account
	// may demand one. It is small enough to be granted, and large enough for the server to choose large files.
	initialLimit = 256 << 10
	headLimit    = 16 << 10

	// limitMargin is the least that a lowered MaxBytes stays above the content, which may be growing.
	// An older server deletes messages to meet a limit that is below the content.
	limitMargin = 2 * eventlog.MaxFrameSize
)

// reservation is the room that an external log has: the MaxBytes of its stream and of its object store.
// NATS grants no more of these than a server can store, and refuses a message beyond them cleanly,
// whereas a cluster whose servers are full elects no leader and so cannot even purge.
type reservation struct {
	frames, snapshots usage
	replicas          int
	// total is what the two limits are meant to add up to. It is 0 until room has been reserved.
	total int64
	// manual says that an administrator gave the stream its MaxBytes, which then stays as it is.
	manual bool
}

// usage is one stream's size and its MaxBytes, which is 0 if it has none.
type usage struct{ used, limit int64 }

func usageOf(info *jetstream.StreamInfo) usage {
	return usage{used: int64(info.State.Bytes), limit: max(info.Config.MaxBytes, 0)}
}

func (r reservation) used() int64 { return r.frames.used + r.snapshots.used }

// capacity is 0 for a stream that has no limit.
func (r reservation) capacity() int64 {
	switch {
	case r.manual || r.frames.limit == 0 || r.snapshots.limit == 0:
		return r.frames.limit
	case r.total == 0:
		return r.frames.limit + r.snapshots.limit
	default:
		return min(r.total, r.frames.limit+r.snapshots.limit)
	}
}

// framesShare divides a total: the snapshots get a quarter, or half as much again as they take, and the frames the rest.
func (r reservation) framesShare(total int64) int64 {
	// Whole sixteenths keep the division from changing with every snapshot.
	step := max(total/16, 1)
	snapshots := max(4, r.snapshots.used*3/2/step+1) * step

	// Frames that already take more than that keep half of what is free.
	needed := r.frames.used + max(total-r.used(), 0)/2
	if total == r.total {
		needed = min(needed, r.frames.limit)
	}
	return max(total-snapshots, needed)
}

func (s *Stream) snapshotStream() string { return objectStream(blobBucket(s.name)) }

func (s *Stream) readReservation(ctx context.Context) (reservation, error) {
	frames, err := s.streamInfo(ctx, s.name)
	if err != nil {
		return reservation{}, err
	}
	snapshots, err := s.streamInfo(ctx, s.snapshotStream())
	if err != nil {
		return reservation{}, err
	}
	_, isOurs := frames.Config.Metadata[reservedKey]
	return reservation{
		frames:    usageOf(frames),
		snapshots: usageOf(snapshots),
		replicas:  max(frames.Config.Replicas, 1),
		total:     int64(numberIn(frames, reservedKey)),
		manual:    !isOurs && frames.Config.MaxBytes > 0,
	}, nil
}

// divide sets the two limits so that they add up to total.
func (s *Stream) divide(ctx context.Context, r reservation, total int64) error {
	frames := r.framesShare(total)
	snapshots := total - frames
	if total == r.total && frames == r.frames.limit && snapshots == r.snapshots.limit {
		return nil
	}
	// The limit that shrinks is set first, since NATS may have nothing else to give to the other.
	if snapshots < r.snapshots.limit {
		if err := s.limitSnapshots(ctx, snapshots); err != nil {
			return err
		}
		return s.limitFrames(ctx, frames, total)
	}
	if err := s.limitFrames(ctx, frames, total); err != nil {
		return err
	}
	return s.limitSnapshots(ctx, snapshots)
}

// limitFrames also records the total, which tells Berth's limit from an administrator's.
func (s *Stream) limitFrames(ctx context.Context, limit, total int64) error {
	return s.updateStream(ctx, s.name, func(info *jetstream.StreamInfo) {
		setLimit(info, limit)
		info.Config.Metadata[reservedKey] = strconv.FormatInt(total, 10)
	})
}

func (s *Stream) limitSnapshots(ctx context.Context, limit int64) error {
	return s.updateStream(ctx, s.snapshotStream(), func(info *jetstream.StreamInfo) { setLimit(info, limit) })
}

func setLimit(info *jetstream.StreamInfo, limit int64) {
	now := usageOf(info)
	least := now.used + limitMargin
	if now.limit > 0 {
		least = min(least, now.limit)
	}
	info.Config.MaxBytes = max(limit, least)
	info.Config.Discard = jetstream.DiscardNew
}

// account is what the NATS account allows and holds, in bytes of one replica.
type account struct {
	limit int64 // 0 if there is none
	// unreserved is what other streams hold beyond their reservations. NATS leaves it out when it grants room.
	unreserved int64
}

func (s *Stream) readAccount(ctx context.Context, r reservation) (account, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	info, err := s.js.AccountInfo(ctx)
	if err != nil {
		return account{}, errors.Wrap(err, "reading the NATS account's limits")
	}
	return accountOf(info, r), nil
}

// accountOf reads the tier for the log's number of replicas, if the account has tiers.
// A tier's limit is that of one replica, and a plain account's is shared by all of them.
func accountOf(info *jetstream.AccountInfo, r reservation) account {
	replicas := int64(r.replicas)
	tier, tiered := info.Tiers[fmt.Sprintf("R%d", replicas)]
	limit := tier.Limits.MaxStore
	if !tiered {
		tier = info.Tier
		limit = tier.Limits.MaxStore / replicas
	}
	usedByOthers := int64(tier.Store)/replicas - r.used()
	reservedByOthers := max(int64(tier.ReservedStore)-r.frames.limit-r.snapshots.limit, 0)
	return account{limit: max(limit, 0), unreserved: max(usedByOthers-reservedByOthers, 0)}
}
