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
	logStopTimeout = 2 * time.Second
)

func (t *term) draining() bool { return t.stop == nil }

func (t *term) drain() error {
	t.logger.Info("stopping: finishing what is decided", "decisions", t.writer.Stats().Decisions)
	t.stop = nil
	t.drainDeadline = time.Now().Add(drainTimeout)
	t.writer.Drain()
	return t.observe()
}

// advanceDrain reports whether the drain is over, and brings its deadline forward once only Events are left.
func (t *term) advanceDrain() bool {
	orders, events := t.writer.Unfinished()
	now := time.Now()
	switch {
	case t.writer.Idle():
		return true
	case !now.Before(t.drainDeadline):
		t.logger.Warn("stopping with work left; the next writer finishes the decisions that are in the log", "decisions", orders, "events", events)
		return true
	case orders == 0 && events > 0:
		t.drainDeadline = binder.Earlier(t.drainDeadline, now.Add(eventsTimeout))
	}
	return false
}

// logStop logs when recording stopped. It starts no more tasks, and gives up on a log that is down.
func (t *term) logStop(ctx context.Context) error {
	last := t.writer.Tick()
	timeout := t.timerAt(time.Now().Add(logStopTimeout))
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
		case <-timeout:
			t.logger.Warn("stopping while the log is down; the next writer reconciles with the cluster")
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
