package store

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector"
)

const (
	followEvery = 100 * time.Millisecond
	// commitEvery bounds the events whose changes a Follower holds back.
	commitEvery = 10_000
)

// Follower keeps a state up with the log while another process writes it. It belongs to one goroutine.
// To take over, stop Run, call CatchUp, and write on from State and Position without using it again.
type Follower struct {
	keeper *Keeper
	state  *projector.State
	cursor *eventlog.Cursor
}

// State returns the fold of the log so far, with its changes tracked. CatchUp may replace it.
func (f *Follower) State() *projector.State { return f.state }

// Position returns the position that the next frame follows.
func (f *Follower) Position() eventlog.Position { return f.cursor.Position() }

// Run follows the log until ctx ends, and then returns nil.
func (f *Follower) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := f.CatchUp(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		_ = sleep.For(ctx, followEvery)
	}
	return nil
}

// CatchUp folds to the end that the log's leader reports, and confirms the recorded head. It loads again
// if retention has overtaken it, and waits while the log is down. It fails on damage, or when ctx ends.
func (f *Follower) CatchUp(ctx context.Context) error {
	const reminder = 10 * time.Second
	var told time.Time
	for {
		err := f.advance(ctx)
		switch {
		case err == nil || isDamage(err) || errors.HasType(err, &eventlog.NewerFormat{}):
			return err
		case ctx.Err() != nil:
			return errors.Wrapf(ctx.Err(), "waiting for the log (%v)", err)
		case errors.Is(err, eventlog.ErrPurged):
			f.keeper.logger.Info("retention has overtaken this replica; loading a snapshot")
			f.cursor = nil
		case time.Since(told) >= reminder:
			f.keeper.logger.Warn("waiting for the log", "err", err.Error())
			told = time.Now()
		}
		_ = sleep.For(ctx, followEvery)
	}
}

func (f *Follower) advance(ctx context.Context) error {
	if f.cursor == nil {
		state, at, err := f.keeper.load(ctx)
		if err != nil {
			return err
		}
		f.state = state
		f.cursor = eventlog.NewCursor(at)
	}
	// The cache's position must end an event, which the cursor's may not.
	var folded eventlog.Position
	committed := f.state.Seq()
	commit := func() {
		if folded.Seq > committed && folded.Seq == f.state.Seq() {
			f.keeper.Commit(folded, f.state.TakeChanges())
			committed = folded.Seq
		}
	}
	defer commit()
	for chunk, err := range f.cursor.Read(ctx, f.keeper.log) {
		if err != nil {
			return err
		}
		if err := fold(f.state, chunk, End); err != nil {
			return err
		}
		if len(chunk.Events) > 0 {
			folded = chunk.Frame.End()
		}
		if folded.Seq >= committed+commitEvery {
			commit()
		}
	}
	return nil
}
