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
	if s.monitors, err = s.options.Remote.monitors(); err != nil {
		return err
	}
	var path string
	var local head
	if s.options.Dir != "" {
		path = directory(s.options.Dir).remoteHead()
	}
	if path != "" && origin == nil {
		if local, err = readHead(path); err != nil {
			return err
		}
	}
	var shared sharedHead
	mustVacate, mustCheckSyncing := origin != nil, true
	err = retry(ctx, s.logger, passesAtOpen(), func() error {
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
		if mustVacate {
			if err := s.vacate(ctx); err != nil {
				return err
			}
			mustVacate = false // what the next attempt finds is this one's work
		}
		if shared, err = s.attachShared(ctx, replicas, local, origin); err != nil {
			return err
		}
		if err := s.adoptRemoteHead(ctx, path, local, origin); err != nil || origin == nil {
			return err
		}
		return shared.write(ctx, s.currentHead())
	})
	if err != nil {
		return err
	}
	s.reserve(ctx, 0)

	sharing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	opened := s.currentHead()
	wg.Go(func() { s.shareHead(sharing, shared, opened) })
	s.stopSharing = func() { stop(); wg.Wait() }
	return nil
}

// passesAtOpen tells the errors after which opening starts over. A server that is told to hold a stream says "not found"
// until it has made its copy. Opening creates what is missing, so that answer passes, unless it is of a stream that held frames.
func passesAtOpen() func(error) bool {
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
func (s *Stream) attachShared(ctx context.Context, replicas int, local head, origin *Origin) (sharedHead, error) {
	shared, err := s.openBuckets(ctx, replicas)
	if err != nil {
		return sharedHead{}, err
	}
	recorded, err := shared.read(ctx)
	if err != nil {
		return sharedHead{}, err
	}
	s.shared = shared
	s.heads = func(ctx context.Context) ([]head, error) {
		own := s.currentHead()
		h, err := shared.read(ctx)
		return []head{own, h}, err
	}
	return shared, s.attach(ctx, replicas, local.Frame > 0 || recorded.Frame > 0, origin)
}

// connectRemote returns the number of replicas to ask for.
func (s *Stream) connectRemote(ctx context.Context) (int, error) {
	remote := s.options.Remote
	if s.client == nil {
		conn, err := remote.connect(s.logger)
		if err != nil {
			return 0, err
		}
		if s.client, err = newClient(conn, remote.name()); err != nil {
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

func (s *Stream) openBuckets(ctx context.Context, replicas int) (sharedHead, error) {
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
		return sharedHead{}, errors.Wrapf(err, "opening the bucket %s", headBucket(s.name))
	}
	s.blobStore, err = openObjects(ctx, s.js, blobBucket(s.name), replicas)
	return sharedHead{bucket}, errors.Wrapf(err, "opening the object store %s", blobBucket(s.name))
}
