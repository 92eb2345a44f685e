package stream

import (
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// readerTimeout is how long a reader waits for NATS to answer again. An election takes up to nine
// seconds, and a reader may need two in a row: that of the cluster and that of a stream.
const readerTimeout = 45 * time.Second

// retryingReader is an external log whose requests outlast an election or the restart of a server.
type retryingReader struct{ *client }

// retryRead repeats a request for as long as its error is transient, but no longer than readerTimeout.
func retryRead[T any](ctx context.Context, transient func(error) bool, ask func(context.Context) (T, error)) (T, error) {
	var giveUp time.Time
	for {
		answer, err := ask(ctx)
		if err == nil || !transient(err) {
			return answer, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(readerTimeout)
		}
		if time.Now().After(giveUp) {
			return answer, errors.Wrapf(err, "after waiting %v for NATS", readerTimeout)
		}
		if stopped := sleep.For(ctx, retryPause); stopped != nil {
			return answer, errors.Wrapf(stopped, "waiting for NATS (%v)", err)
		}
	}
}

// unanswered is true of every error but those that say something about the log. Servers that are
// changing leaders refuse a request in many ways, and may even deny that the stream exists.
func unanswered(err error) bool {
	return eventlog.AsDamage(err) == nil && !errors.HasType(err, &eventlog.NewerFormat{}) &&
		!errors.IsAny(err, eventlog.ErrPurged, eventlog.ErrNoBlob, nats.ErrConnectionClosed)
}

func (r retryingReader) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	return retryRead(ctx, unanswered, r.client.Bounds)
}

func (r retryingReader) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	return retryRead(ctx, unanswered, func(ctx context.Context) (eventlog.Frame, error) { return r.client.Frame(ctx, index) })
}

func (r retryingReader) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return r.frames(ctx, first, last, r.Frame)
}

func (r retryingReader) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	return retryRead(ctx, unanswered, r.client.Blobs)
}

func (r retryingReader) Blob(ctx context.Context, name string) ([]byte, error) {
	return retryRead(ctx, unanswered, func(ctx context.Context) ([]byte, error) { return r.client.Blob(ctx, name) })
}
