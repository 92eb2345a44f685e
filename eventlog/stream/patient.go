package stream

import (
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"github.com/berth-scheduler/berth/eventlog"
)

// readerPatience is how long a reader waits for NATS to answer again. An election takes up to nine
// seconds, and a reader may need two in a row: that of the cluster and that of a stream.
const readerPatience = 45 * time.Second

// patientReader is an external log whose requests outlast an election or the restart of a server.
type patientReader struct{ *client }

// patiently asks again for as long as the error is a passing one, and patience lasts.
func patiently[T any](ctx context.Context, passing func(error) bool, ask func(context.Context) (T, error)) (T, error) {
	var giveUp time.Time
	for {
		answer, err := ask(ctx)
		if err == nil || !passing(err) {
			return answer, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(readerPatience)
		}
		if time.Now().After(giveUp) {
			return answer, errors.Wrapf(err, "after waiting %v for NATS", readerPatience)
		}
		select {
		case <-ctx.Done():
			return answer, errors.Wrapf(ctx.Err(), "waiting for NATS (%v)", err)
		case <-time.After(retryPause):
		}
	}
}

// unanswered is true of every error but those that say something about the log. Servers that are
// changing leaders refuse a request in many ways, and may even deny that the stream exists.
func unanswered(err error) bool {
	return !errors.HasType(err, &eventlog.Damage{}) && !errors.HasType(err, &eventlog.NewerFormat{}) &&
		!errors.IsAny(err, eventlog.ErrPurged, eventlog.ErrNoBlob, nats.ErrConnectionClosed)
}

func (r patientReader) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	return patiently(ctx, unanswered, r.client.Bounds)
}

func (r patientReader) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	return patiently(ctx, unanswered, func(ctx context.Context) (eventlog.Frame, error) { return r.client.Frame(ctx, index) })
}

func (r patientReader) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return r.frames(ctx, first, last, r.Frame)
}

func (r patientReader) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	return patiently(ctx, unanswered, r.client.Blobs)
}

func (r patientReader) Blob(ctx context.Context, name string) ([]byte, error) {
	return patiently(ctx, unanswered, func(ctx context.Context) ([]byte, error) { return r.client.Blob(ctx, name) })
}
