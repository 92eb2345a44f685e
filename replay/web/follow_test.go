package web

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/source"
)

func following(t *testing.T, open func() (eventlog.Log, error)) *server {
	s := newServer(Options{Access: Access{Token: secret}, Open: func(context.Context) (*source.Source, error) {
		log, err := open()
		return &source.Source{Kind: source.KindLog, Name: "memory", Log: log}, err
	}})
	var running sync.WaitGroup
	running.Go(func() { s.follow(t.Context()) })
	t.Cleanup(running.Wait)
	return s
}

func waitFor(t *testing.T, s *server, holds func(status) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !holds(s.status()) {
		if err := sleep.For(ctx, 10*time.Millisecond); err != nil {
			t.Fatalf("the status stays %+v", s.status())
		}
	}
}

func TestFollowingWaitsThenReadsEachFrameOnce(t *testing.T) {
	log := newGrowing(t, 2)
	for range 50 {
		log.grow(t, 1)
	}
	var there atomic.Bool
	s := following(t, func() (eventlog.Log, error) {
		if !there.Load() {
			return nil, errors.New("not there")
		}
		return log, nil
	})
	caughtUp := func(got status) bool { return got.State == "ready" && got.problem == nil && got.Read == log.last() }
	waitFor(t, s, func(got status) bool {
		return got.State == "waiting" && got.problem != nil && got.Message == "not there"
	})
	there.Store(true)
	waitFor(t, s, caughtUp)
	log.framesRead.Store(0)
	log.grow(t, 1)
	if waitFor(t, s, caughtUp); log.framesRead.Load() > 5 {
		t.Errorf("one more pod took %d frames", log.framesRead.Load())
	}
}

func TestAReplacedLogIsNoticed(t *testing.T) {
	for name, frames := range map[string]int{"shorter": 0, "longer": 3} {
		first, second := newGrowing(t, 2), newGrowing(t, 3)
		first.grow(t, 5)
		for range frames {
			second.grow(t, 1)
		}
		state := projector.New()
		end := tail{reading: &reading{source: &source.Source{Log: first}, history: newHistory(state, time.Time{})}, state: state}
		check(t, end.advance(t.Context()))
		end.source.Log = second
		if err := end.advance(t.Context()); !errors.Is(err, errReplaced) {
			t.Errorf("a %s log gave %v", name, err)
		}
	}
}
