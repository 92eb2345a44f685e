package stream

import (
	"context"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

const (
	mebibyte  = 1 << 20
	largeSize = 250_000 // of an event, so that four frames are about a mebibyte
)

// wantRoom checks the log's room, and that NATS itself holds the two streams to it.
func wantRoom(t *testing.T, s *Stream, about int64) {
	t.Helper()
	room, err := s.Room(t.Context())
	check(t, err)
	if room.Capacity > about || room.Capacity < about/10*9 {
		t.Errorf("the log has room for %d bytes, want a little under %d", room.Capacity, about)
	}
	r, err := s.readReservation(t.Context())
	check(t, err)
	if r.frames.limit == 0 || r.snapshots.limit == 0 || r.frames.limit+r.snapshots.limit != room.Capacity {
		t.Errorf("the limits are %+v, and the room is %d", r, room.Capacity)
	}
}

// serveLimited starts a server whose one account may store maxStore bytes.
func serveLimited(t *testing.T, maxStore int64) string {
	nats := serve(t, &server.Options{})
	limits := server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: maxStore, MaxStreams: -1, MaxConsumers: -1}
	check(t, nats.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}))
	return nats.ClientURL()
}

// fillAccount has a stream without a limit take all that is left, and returns how to give it back.
func fillAccount(t *testing.T, js jetstream.JetStream) (free func()) {
	neighbour, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "NEIGHBOUR"})
	check(t, err)
	for err == nil {
		_, err = js.Publish(t.Context(), "NEIGHBOUR", make([]byte, largeSize/2))
	}
	wantError(t, err, "limits exceeded for account")
	return func() { check(t, neighbour.Purge(t.Context())) }
}

// appendInBackground returns the first error, or nil, once all the frames are in.
func appendInBackground(ctx context.Context, s *Stream, frames []eventlog.Frame) <-chan error {
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(frames) && err == nil; i++ {
			err = s.Append(ctx, frames[i])
		}
		done <- err
	}()
	return done
}

func TestReservedRoom(t *testing.T) {
	t.Parallel()
	t.Run("is half of a server's limit, which no client can read", func(t *testing.T) {
		wantRoom(t, mustOpen(t, at(serve(t, &server.Options{JetStreamMaxStore: 100 * mebibyte}).ClientURL())), 50*mebibyte)
	})
	t.Run("is half of a tier, in an account that demands limits", func(t *testing.T) {
		url, credentials := serveAccount(t, jwt.OperatorLimits{JetStreamTieredLimits: jwt.JetStreamTieredLimits{
			"R1": {DiskStorage: 80 * mebibyte, Streams: -1, Consumer: -1, MaxBytesRequired: true},
			"R3": {DiskStorage: 900 * mebibyte, Streams: -1, Consumer: -1},
		}})
		wantRoom(t, mustOpen(t, Options{Remote: Remote{URL: url, Credentials: saved(t, credentials)}}), 40*mebibyte)
	})
	t.Run("follows the retention size up and down", func(t *testing.T) {
		options := at(serve(t, &server.Options{JetStreamMaxStore: 100 << 30}).ClientURL())
		wantRoom(t, mustOpen(t, options), defaultReservation)
		for _, size := range []int64{10 << 30, 200 * mebibyte} {
			options.RetentionBytes = size
			wantRoom(t, mustOpen(t, options), 2*size)
		}
	})
	t.Run("grows with the log, and moves to large snapshots", func(t *testing.T) {
		s := mustOpen(t, at(serveLimited(t, 32*mebibyte)))
		wantRoom(t, s, 16*mebibyte)
		logtest.Append(t, s, logtest.Frames("a", origin, 52, largeSize))
		wantRoom(t, s, 28*mebibyte)
		check(t, s.PutBlob(t.Context(), "large", make([]byte, 12*mebibyte)))
		wantRoom(t, s, 28*mebibyte)
	})
	t.Run("is the administrator's, if the stream came with a limit", func(t *testing.T) {
		url := serve(t, &server.Options{}).ClientURL()
		config := settings(DefaultName, 1)
		config.MaxBytes = 20 * mebibyte
		_, err := administer(t, url).CreateStream(t.Context(), config)
		check(t, err)
		s := mustOpen(t, at(url))
		check(t, s.PutBlob(t.Context(), "large", make([]byte, 6*mebibyte)))
		room, err := s.Room(t.Context())
		if err != nil || room.Capacity != config.MaxBytes {
			t.Errorf("the room is %+v: %v", room, err)
		}
	})
}

func TestReplicasCountAgainstAPlainAccountAndNotATier(t *testing.T) {
	log := reservation{replicas: 3, frames: usage{used: 10, limit: 30}}
	tier := jetstream.Tier{Store: 3 * 60, ReservedStore: 30 + 20, Limits: jetstream.AccountLimits{MaxStore: 900}}
	if got := accountOf(&jetstream.AccountInfo{Tier: tier}, log); got != (account{limit: 300, unreserved: 30}) {
		t.Errorf("a plain account: %+v", got)
	}
	if got := accountOf(&jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{"R3": tier}}, log); got != (account{limit: 900, unreserved: 30}) {
		t.Errorf("a tiered account: %+v", got)
	}
}

func TestANeighboursBurstTakesNoRoomFromTheLog(t *testing.T) {
	t.Parallel()
	url := serveLimited(t, 16*mebibyte)
	s := mustOpen(t, at(url))
	frames := logtest.Frames("a", origin, 6, largeSize)
	logtest.Append(t, s, frames[:4])
	free := fillAccount(t, administer(t, url))

	done := appendInBackground(t.Context(), s, frames[4:])
	eventually(t, func() bool { return s.Ready() != nil })
	if why := s.Ready().Error(); s.Full() || !strings.Contains(why, "other streams") {
		t.Errorf("the log takes the refusal for its own fault: %s", why)
	}
	wantRoom(t, s, 8*mebibyte)
	wantRoom(t, mustOpen(t, at(url)), 8*mebibyte)
	free()
	check(t, <-done)
	logtest.WantEvents(t, s, origin, 6)
}

func TestAStreamWithoutLimitsGetsThemAndLosesNothing(t *testing.T) {
	t.Parallel()
	url := serveLimited(t, 24*mebibyte)
	js := administer(t, url)
	_, err := js.CreateStream(t.Context(), settings(DefaultName, 1))
	check(t, err)
	objects, err := js.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: blobBucket(DefaultName)})
	check(t, err)
	_, err = objects.PutBytes(t.Context(), "snapshot", make([]byte, 3*mebibyte))
	check(t, err)
	for _, f := range logtest.Frames("a", origin, 24, largeSize) {
		_, err := js.Publish(t.Context(), subjectOf(DefaultName), f.Data)
		check(t, err)
	}
	fillAccount(t, js) // the worst moment for it

	s := mustOpen(t, at(url))
	wantRoom(t, s, 21*mebibyte)
	logtest.WantEvents(t, s, origin, 24)
	if data, err := s.Blob(t.Context(), "snapshot"); err != nil || len(data) != 3*mebibyte {
		t.Errorf("the snapshot has %d bytes: %v", len(data), err)
	}
}

func TestAFullLogLeavesAClusterItsLeader(t *testing.T) {
	t.Parallel()
	_, urls := serveCluster(t, 12*mebibyte)
	s := mustOpen(t, at(urls))
	const moreThanAServerHolds = 56
	frames := logtest.Frames("a", origin, moreThanAServerHolds, largeSize)
	done := appendInBackground(t.Context(), s, frames)
	purges := 0
	eventually(t, func() bool {
		if s.Full() {
			bounds, err := s.Bounds(t.Context())
			check(t, err)
			check(t, s.PutBlob(t.Context(), "snapshot", make([]byte, mebibyte)))
			check(t, s.Purge(t.Context(), bounds.Last))
			check(t, s.DeleteBlob(t.Context(), "snapshot"))
			purges++
		}
		return len(done) > 0
	})
	check(t, <-done)
	if purges == 0 {
		t.Error("the log was never full")
	}
}
