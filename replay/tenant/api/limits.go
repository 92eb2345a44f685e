package api

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

const (
	readsPerSecond = 5
	readBurst      = 30
	maxOpenReads   = 8 // of one asker, running or waiting
	maxRemembered  = 4096

	waitTimeout = 20 * time.Second
	workTimeout = 10 * time.Second
)

// limits shares the workers out. An asker, and a namespace, have one read at a time in the workers' queue, which is served
// in order. So a read waits for at most one read of each other asker, however many they send.
type limits struct {
	workers *semaphore.Weighted

	mu     sync.Mutex
	shares *lru.Cache
}

// share is what one asker, or one namespace, may use.
type share struct {
	rate *rate.Limiter
	open *semaphore.Weighted
	turn *semaphore.Weighted
}

func newLimits(workers int) *limits {
	return &limits{workers: semaphore.NewWeighted(int64(workers)), shares: lru.New(maxRemembered)}
}

func (l *limits) share(key string) *share {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.shares.Get(key); ok {
		return known.(*share)
	}
	s := &share{rate: rate.NewLimiter(readsPerSecond, readBurst), open: semaphore.NewWeighted(maxOpenReads), turn: semaphore.NewWeighted(1)}
	l.shares.Add(key, s)
	return s
}

// asker takes a namespace's service accounts as one, since its tenant can make any number of them.
func (l *limits) asker(name string) *share {
	if strings.HasPrefix(name, "system:serviceaccount:") {
		name = name[:strings.LastIndexByte(name, ':')]
	}
	return l.share("user " + name)
}

// admit reports whether the asker may begin a read now. If so, the caller must call leave.
func (s *share) admit(now time.Time) bool {
	withinRate := s.rate.AllowN(now, 1)
	if !withinRate {
		return false
	}
	return s.open.TryAcquire(1)
}

func (s *share) leave() { s.open.Release(1) }

// takeTurn waits for a worker. The caller must call release when the work has ended.
func (l *limits) takeTurn(ctx context.Context, asker *share, namespace string) (release func(), err error) {
	var held []*semaphore.Weighted
	release = func() {
		for _, s := range held {
			s.Release(1)
		}
	}
	for _, s := range []*semaphore.Weighted{asker.turn, l.share("namespace " + namespace).turn, l.workers} {
		if err := s.Acquire(ctx, 1); err != nil {
			release()
			return nil, errors.WithStack(err)
		}
		held = append(held, s)
	}
	return release, nil
}
