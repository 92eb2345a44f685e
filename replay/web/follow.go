package web

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

const (
	pollEvery  = 250 * time.Millisecond
	retryEvery = time.Second
)

// errReplaced says that what was read is no longer the start of the log.
var errReplaced = errors.New("the log was replaced, and is being read again")

// reading is one log and what has been learnt of it. A log that is replaced gets a new one.
type reading struct {
	source *source.Source
	states *states

	mu      sync.RWMutex
	span    store.Range
	history *history

	reply    coverage.Reply // the scheduler's latest
	lastLive time.Time      // when a reply last showed the log to be live
	// reachesNow says that a server has had the log open during this reading, so that the timeline goes on to the present.
	reachesNow bool
}

// newest returns the log's last event, as of the latest look at it.
func (r *reading) newest() store.Moment {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.span.Newest
}

// follow keeps the server's reading at the log's end, until ctx ends.
func (s *server) follow(ctx context.Context) {
	for {
		err := s.read(ctx)
		s.note(ctx, err)
		if err := sleep.For(ctx, retryEvery); err != nil {
			return
		}
	}
}

// read returns when the log has to be opened again. Other trouble leaves what was read on show.
func (s *server) read(ctx context.Context) error {
	src, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	span, err := src.Range(ctx)
	if err != nil {
		return err
	}
	state, at, err := store.Oldest(ctx, src.Log)
	if err != nil {
		return err
	}
	r := &reading{source: src, states: &states{log: src.Log, options: s.Core}, span: span, history: newHistory(state, span.Oldest.Time)}
	r.ask(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	asking.Go(func() { r.keepAsking(ctx) })
	s.trouble.Store(nil)
	s.reading.Store(r)
	defer s.reading.Store(nil)
	t := tail{reading: r, state: state, at: at}
	for {
		err := t.advance(ctx)
		if errors.IsAny(err, errReplaced, eventlog.ErrPurged) {
			return err
		}
		s.note(ctx, err)
		wait := pollEvery
		if err != nil {
			wait = retryEvery
		}
		if err := sleep.For(ctx, wait); err != nil {
			return nil // the end of the context is no failure
		}
	}
}

// note keeps the latest trouble for the status route, and warns of it if it is new.
func (s *server) note(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		s.trouble.Store(nil)
		return
	}
	now := problemOf(err)
	before := s.trouble.Swap(now)
	isNew := before == nil || *before != *now
	if isNew && s.Warn != nil {
		s.Warn(err)
	}
}

// tail folds each frame once, into the history.
type tail struct {
	*reading
	state  *projector.State
	at     eventlog.Position
	bounds eventlog.Bounds // as of the last advance that succeeded
}

func (t *tail) advance(ctx context.Context) error {
	log := t.source.Log
	bounds, err := log.Bounds(ctx)
	if err != nil || bounds == t.bounds {
		return err
	}
	if err := t.checkChain(ctx, bounds); err != nil {
		return err
	}
	span, err := store.RangeOf(ctx, log)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.span = span
	t.mu.Unlock()
	for chunk, err := range eventlog.NewCursor(t.at).Read(ctx, log) {
		if err == nil {
			err = t.fold(chunk)
		}
		if err != nil {
			return err
		}
	}
	if err := eventlog.CheckHead(ctx, log); err != nil {
		return err
	}
	t.bounds = bounds
	return nil
}

func (t *tail) checkChain(ctx context.Context, bounds eventlog.Bounds) error {
	if t.at.Frame < max(bounds.First, 1) {
		return nil
	}
	if t.at.Frame > bounds.Last {
		return errReplaced
	}
	frame, err := t.source.Log.Frame(ctx, t.at.Frame)
	if err == nil && frame.Hash != t.at.Hash {
		return errReplaced
	}
	return err
}

func (t *tail) fold(chunk eventlog.Chunk) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range chunk.Events {
		if e.Seq <= t.state.Seq() {
			continue
		}
		if err := t.state.Apply(e); err != nil {
			return &eventlog.Damage{Frame: chunk.Frame.Index, Seq: e.Seq, Cause: err.Error()}
		}
		t.history.add(e, t.state)
	}
	// Reading can go on only from a frame in which an event ends.
	if len(chunk.Events) > 0 {
		t.at = chunk.Frame.End()
	}
	return nil
}
