package stream

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrOccupied says that Replace was given the name of an external stream that holds, or may hold, any part of a log.
var ErrOccupied = errors.New("a new log needs a stream name that is not in use")

// clearName clears the name for a new generation, unless that could lose anything.
// Snapshots and a head that have outlived their stream are all that is left of a log.
func (s *Stream) clearName(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	heads := "KV_" + headBucket(s.name)
	snapshots := s.snapshotStream()
	var found []string
	for _, name := range []string{s.name, heads, snapshots} {
		stream, err := s.findStream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		switch info := stream.CachedInfo(); {
		case leaderless(info):
			err = errors.Wrapf(ErrOccupied, "the stream %s has no leader to say what it holds", name)
		case name == s.name && info.State.LastSeq > 0:
			err = errors.Wrapf(ErrOccupied, "the stream %s has reached frame %d", name, info.State.LastSeq)
		case name == snapshots && info.State.Msgs > 0:
			err = errors.Wrapf(ErrOccupied, "the object store %s holds snapshots", blobBucket(s.name))
		case name == heads:
			err = s.checkNoHead(ctx)
		}
		if err != nil {
			return err
		}
		found = append(found, name)
	}
	for _, name := range found {
		if err := s.js.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return errors.Wrapf(err, "deleting the unused stream %s", name)
		}
	}
	return nil
}

func (s *Stream) checkNoHead(ctx context.Context) error {
	bucket, err := s.js.KeyValue(ctx, headBucket(s.name))
	if err != nil {
		return errors.Wrapf(err, "opening the bucket %s", headBucket(s.name))
	}
	recorded, err := sharedHead{bucket: bucket}.read(ctx)
	if err == nil && recorded.Frame > 0 {
		return errors.Wrapf(ErrOccupied, "the bucket %s records frame %d", headBucket(s.name), recorded.Frame)
	}
	return err
}
