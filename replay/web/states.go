package web

import (
	"context"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

const (
	statesKept = 4
	// nearEvents is so few that folding them beats even looking for a snapshot.
	nearEvents = 2000
)

// states keeps the last few states, so that a later moment costs only the events in between.
type states struct {
	log eventlog.Log

	mu   sync.Mutex
	idle []*projector.State // the least recently used first
}

// with lends the state just after an event. read must keep nothing that the fold changes in place.
func (s *states) with(ctx context.Context, seq uint64, read func(*projector.State)) error {
	state, err := s.before(ctx, seq)
	if err != nil {
		return err
	}
	// Each event leaves a sound state, so the work of a request that was given up is kept too.
	defer s.keep(state)
	if err := s.advance(ctx, state, seq); err != nil {
		return err
	}
	read(state)
	return nil
}

// before takes the kept state or restores the snapshot that is nearest before an event.
func (s *states) before(ctx context.Context, seq uint64) (*projector.State, error) {
	kept := s.take(seq)
	if kept != nil {
		if seq-kept.Seq() <= nearEvents {
			return kept, nil
		}
		snapshots, err := store.Snapshots(ctx, s.log)
		if err == nil && !slices.ContainsFunc(snapshots, func(m store.Moment) bool { return kept.Seq() < m.Seq && m.Seq <= seq }) {
			return kept, nil
		}
		s.keep(kept)
	}
	state, _, err := store.Nearest(ctx, s.log, seq)
	return state, err
}

func (s *states) advance(ctx context.Context, state *projector.State, seq uint64) error {
	if state.Seq() == seq {
		return nil
	}
	at, err := eventlog.Seek(ctx, s.log, state.Seq()+1)
	if err != nil {
		return err
	}
	for e, err := range eventlog.Events(ctx, s.log, at) {
		if err == nil && e.Seq > state.Seq() {
			err = state.Apply(e)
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

func (s *states) take(seq uint64) *projector.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	var best *projector.State
	for _, state := range s.idle {
		if state.Seq() <= seq && (best == nil || state.Seq() > best.Seq()) {
			best = state
		}
	}
	s.idle = slices.DeleteFunc(s.idle, func(state *projector.State) bool { return state == best })
	return best
}

func (s *states) keep(state *projector.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle = append(s.idle, state); len(s.idle) > statesKept {
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}
