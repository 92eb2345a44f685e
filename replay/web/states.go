package web

import (
	"context"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	statesKept = 4
	// nearEvents is so few that folding them beats even looking for a snapshot.
	nearEvents = 2000
)

// states keeps the last few cores, so that a later moment costs only the events in between.
type states struct {
	log     eventlog.Log
	options scheduler.Options

	mu   sync.Mutex
	idle []*scheduler.Core // the least recently used first
}

// with calls read with a core whose state is that just after an event. The core is used again, so read must copy what it keeps.
func (s *states) with(ctx context.Context, seq uint64, read func(*scheduler.Core)) error {
	core, err := s.before(ctx, seq)
	if err != nil {
		return err
	}
	// Each event leaves a sound state, so the work of a request that was given up is kept too.
	defer s.keep(core)
	if err := s.advance(ctx, core, seq); err != nil {
		return err
	}
	read(core)
	return nil
}

// before takes the kept core, or restores the snapshot, that is nearest before an event.
func (s *states) before(ctx context.Context, seq uint64) (*scheduler.Core, error) {
	if kept := s.take(seq); kept != nil {
		at := kept.State().Seq()
		if seq-at <= nearEvents {
			return kept, nil
		}
		snapshots, err := store.Snapshots(ctx, s.log)
		if err == nil && !slices.ContainsFunc(snapshots, func(m store.Moment) bool { return at < m.Seq && m.Seq <= seq }) {
			return kept, nil
		}
		s.keep(kept)
	}
	state, _, err := store.Nearest(ctx, s.log, seq)
	if err != nil {
		return nil, err
	}
	return scheduler.New(state, s.options)
}

func (s *states) advance(ctx context.Context, core *scheduler.Core, seq uint64) error {
	state := core.State()
	if state.Seq() == seq {
		return nil
	}
	at, err := eventlog.Seek(ctx, s.log, state.Seq()+1)
	if err != nil {
		return err
	}
	for e, err := range eventlog.Events(ctx, s.log, at) {
		if err == nil && e.Seq > state.Seq() {
			err = core.Apply(e)
		}
		if err != nil || e.Seq == seq {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return errReplaced
}

func (s *states) take(seq uint64) *scheduler.Core {
	s.mu.Lock()
	defer s.mu.Unlock()
	var best *scheduler.Core
	for _, core := range s.idle {
		if at := core.State().Seq(); at <= seq && (best == nil || at > best.State().Seq()) {
			best = core
		}
	}
	s.idle = slices.DeleteFunc(s.idle, func(core *scheduler.Core) bool { return core == best })
	return best
}

func (s *states) keep(core *scheduler.Core) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, core)
	if len(s.idle) > statesKept {
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}
