package stream

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	headKey = "head"
	// shareEvery is how far the shared head may lag; writing it with each frame would double the fsyncs.
	shareEvery = time.Second
)

// sharedHead is the head as all replicas of the scheduler see it.
type sharedHead struct{ bucket jetstream.KeyValue }

func (s sharedHead) read(ctx context.Context) (head, error) {
	h, _, err := s.readWithTime(ctx)
	return h, err
}

// readWithTime also returns when the head was written, by the server's clock.
func (s sharedHead) readWithTime(ctx context.Context) (head, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	entry, err := s.bucket.Get(ctx, headKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return head{}, time.Time{}, nil
	}
	if err != nil {
		return head{}, time.Time{}, errors.Wrapf(err, "reading the head from the bucket %s", s.bucket.Bucket())
	}
	h, err := decodeHead(entry.Value(), "the bucket "+s.bucket.Bucket())
	return h, entry.Created(), err
}

// write needs no fencing: every acknowledged position is a true one, so a late writer only weakens the check.
func (s sharedHead) write(ctx context.Context, h head) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := s.bucket.Put(ctx, headKey, h.encode())
	return errors.Wrapf(err, "writing the head to the bucket %s", s.bucket.Bucket())
}

// shareHead publishes the head whenever it has moved, and a last time when ctx ends. It also watches for a new generation.
func (s *Stream) shareHead(ctx context.Context, last head) {
	ticker := time.NewTicker(shareEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		s.watchGeneration(ctx)
		h := s.currentHead()
		if h == last || h.Frame == 0 {
			continue // a standby that has forgotten its head has nothing to tell
		}
		// A failure is tried again, and Append reports the outage behind it.
		if err := s.shared.write(context.WithoutCancel(ctx), h); err == nil {
			last = h
		}
	}
}
