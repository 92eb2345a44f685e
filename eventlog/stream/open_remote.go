package stream

import (
	"context"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func (s *Stream) openRemote(ctx context.Context, origin *Origin) error {
	var err error
	s.monitors, err = s.options.Remote.monitors()
	if err != nil {
		return err
	}
	var path string
	var local head
	if s.options.Dir != "" {
		path = directory(s.options.Dir).remoteHead()
	}
	if path != "" && origin == nil {
		local, err = readHead(path)
		if err != nil {
			return err
		}
	}
	mustClearName := origin != nil
	mustCheckSyncing := true
	err = retry(ctx, s.logger, transientAtOpen(), func() error {
		replicas, err := s.connectRemote(ctx)
		if err != nil {
			return err
		}
		if mustCheckSyncing {
			if err := s.checkSyncing(ctx, replicas); err != nil {
				return err
			}
			mustCheckSyncing = false
		}
		if mustClearName {
			if err := s.clearName(ctx); err != nil {
				return err
			}
			mustClearName = false // what the next attempt finds is this one's work
		}
		if err := s.attachShared(ctx, replicas, local, origin); err != nil {
			return err
		}
		if err := s.adoptRemoteHead(ctx, path, local, origin); err != nil || origin == nil {
			return err
		}
		return s.shared.write(ctx, s.currentHead())
	})
	if err != nil {
		return err
	}
	s.reserve(ctx, 0)

	sharing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	opened := s.currentHead()
	wg.Go(func() { s.shareHead(sharing, opened) })
	s.stopSharing = func() {
		stop()
		wg.Wait()
	}
	return nil
}

// transientAtOpen returns a test for the errors after which opening starts over. A server that has just been told to hold
// a stream says "not found" until it has made its copy. So that answer is believed only of a stream that is known to
// have held frames, and only when it has come several times.
func transientAtOpen() func(error) bool {
	const denialsToBelieve = 8
	denials := 0
	return func(err error) bool {
		if errors.Is(err, errStreamGone) {
			denials++
			return denials < denialsToBelieve
		}
		return Unavailable(err) || errors.IsAny(err, jetstream.ErrStreamNotFound, jetstream.ErrBucketNotFound)
	}
}

// attachShared finds or creates the stream and its two buckets.
func (s *Stream) attachShared(ctx context.Context, replicas int, local head, origin *Origin) error {
	if err := s.openBuckets(ctx, replicas); err != nil {
		return err
	}
	recorded, err := s.shared.read(ctx)
	if err != nil {
		return err
	}
	s.heads = func(ctx context.Context) ([]head, error) {
		own := s.currentHead()
		shared, err := s.shared.read(ctx)
		return []head{own, shared}, err
	}
	return s.attach(ctx, replicas, local.Frame > 0 || recorded.Frame > 0, origin)
}

// connectRemote returns the number of replicas to ask for.
func (s *Stream) connectRemote(ctx context.Context) (int, error) {
	remote := s.options.Remote
	if s.client == nil {
		conn, err := remote.connect(s.logger)
		if err != nil {
			return 0, err
		}
		s.client, err = newClient(conn, remote.name())
		if err != nil {
			return 0, err
		}
	}
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := s.js.AccountInfo(asking); err != nil {
		if errors.IsAny(err, nats.ErrNoResponders, jetstream.ErrJetStreamNotEnabled) {
			err = errors.Mark(err, errNoLeader) // a server that is starting answers the same
		}
		return 0, errors.Wrap(err, "asking for JetStream, which must be enabled")
	}
	switch {
	case remote.Replicas > 0:
		return remote.Replicas, nil
	case s.conn.ConnectedClusterName() != "":
		return 3, nil
	default:
		return 1, nil
	}
}

func (s *Stream) openBuckets(ctx context.Context, replicas int) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket, err := s.js.KeyValue(ctx, headBucket(s.name))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: headBucket(s.name), Replicas: replicas, MaxBytes: headLimit})
	}
	if errors.Is(err, jetstream.ErrBucketExists) { // another replica was quicker
		bucket, err = s.js.KeyValue(ctx, headBucket(s.name))
	}
	if err != nil {
		return errors.Wrapf(err, "opening the bucket %s", headBucket(s.name))
	}
	s.shared = sharedHead{bucket: bucket}
	s.blobStore, err = openObjects(ctx, s.js, blobBucket(s.name), replicas)
	return errors.Wrapf(err, "opening the object store %s", blobBucket(s.name))
}
