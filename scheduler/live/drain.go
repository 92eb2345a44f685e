package live

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	// A stop waits this long for open decisions; the next writer finishes the rest.
	drainTimeout = 10 * time.Second
	// Events that are still unsent then get only this long, since a standby is waiting.
	eventsTimeout  = 2 * time.Second
	signOffTimeout = 2 * time.Second
)

func (t *term) drain() error {
	t.logger.Info("stopping: finishing what is decided", "decisions", t.writer.Load().Decisions)
	t.stop, t.giveUp = nil, time.Now().Add(drainTimeout)
	t.writer.Drain()
	return t.observe()
}

func (t *term) drained() bool {
	orders, events := t.writer.Unfinished()
	now := time.Now()
	switch {
	case t.writer.Idle():
		return true
	case !now.Before(t.giveUp):
		t.logger.Warn("stopping with work left; the next writer finishes the decisions that are in the log", "decisions", orders, "events", events)
		return true
	case orders == 0 && events > 0:
		t.giveUp = binder.Earlier(t.giveUp, now.Add(eventsTimeout))
	}
	return false
}

// signOff logs when recording stopped. It starts no more tasks, and gives up on a log that is down.
func (t *term) signOff(ctx context.Context) error {
	last, patience := t.writer.SignOff(), t.alarmAt(time.Now().Add(signOffTimeout))
	for {
		work, err := t.writer.Step()
		if err != nil {
			return err
		}
		if work.Append != nil {
			t.appends <- work.Append
		}
		select {
		case a := <-t.acks:
			if err := t.acknowledge(a); err != nil || a.End().Seq >= last {
				return err
			}
		case <-patience:
			t.logger.Warn("stopping while the log is down; the next writer reconciles with the cluster")
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
