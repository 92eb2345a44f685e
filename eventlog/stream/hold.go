package stream

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// A hold is an idle consumer with a name of this kind. It is the one thing that every reader may create,
// on an embedded server too, and the server removes it if the reader dies.
const (
	holdPrefix = "hold-"
	holdLife   = 30 * time.Second
)

// Hold implements Reader.
func (c *client) Hold(ctx context.Context) (release func()) {
	name := c.createHold(ctx)
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			if err := sleep.For(ctx, holdLife/3); err != nil {
				c.deleteHold(ctx, name)
				return
			}
			// A new one also replaces a hold that went down with its server.
			former := name
			name = c.createHold(ctx)
			c.deleteHold(ctx, former)
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// createHold ignores a failure: a reader without a hold may have to start again, and that is all.
func (c *client) createHold(ctx context.Context) (name string) {
	// A request that is given up could still leave a hold, after the attempt to delete it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
	defer cancel()
	name = holdPrefix + rand.Text()
	_, _ = c.js.CreateConsumer(ctx, c.name, jetstream.ConsumerConfig{
		Name: name, Description: "A reader asks Berth's retention to wait",
		DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: holdLife,
	})
	return name
}

func (c *client) deleteHold(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
	defer cancel()
	_ = c.js.DeleteConsumer(ctx, c.name, name) // else it expires
}

// Held reports whether a reader asks that nothing be removed for now.
func (s *Stream) Held(ctx context.Context) (bool, error) {
	holds, err := s.consumersNamed(ctx, holdPrefix)
	isFresh := func(hold *jetstream.ConsumerInfo) bool { return hold.TimeStamp.Sub(hold.Created) < holdLife }
	return slices.ContainsFunc(holds, isFresh), err
}

// consumersNamed returns the consumers whose names have a prefix. With an error, it returns those that it has seen.
func (s *Stream) consumersNamed(ctx context.Context, prefix string) (found []*jetstream.ConsumerInfo, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumers := s.stream.ListConsumers(ctx)
	for info := range consumers.Info() {
		if strings.HasPrefix(info.Name, prefix) {
			found = append(found, info)
		}
	}
	return found, errors.Wrapf(consumers.Err(), "listing the readers of the stream %s", s.name)
}
