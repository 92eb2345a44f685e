package live

import (
	"context"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

const (
	// deltasPerStep keeps a flood of changes from starving decisions and acks.
	deltasPerStep = 512
	// A stop waits this long for open decisions; the next writer finishes the rest.
	drainTimeout = 10 * time.Second
	// Events that are still unsent then get this long, since a standby is waiting.
	eventsTimeout = 2 * time.Second
)

// term is one Epoch: the one goroutine that steps the Writer, and those that do its I/O.
type term struct {
	*replica
	writer *writer.Writer
	state  *projector.State
	feed   *recorder.Feed

	group   sync.WaitGroup
	pool    pool
	appends chan *writer.Append
	acks    chan ack
	answers chan reply
	items   []recorder.Item

	alarm    *time.Timer
	alarmDue time.Time
	stop     <-chan struct{} // nil once draining
	giveUp   time.Time       // when draining ends at the latest
}

type ack struct {
	*writer.Append
	err error
}

type reply struct {
	question *scheduler.Question
	answer   *eventlog.Answer
}

// run returns nil after a drain. When ctx ends it returns at once, and nothing more is written.
func (t *term) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	t.pool, t.alarm = newPool(), time.NewTimer(time.Hour)
	t.appends, t.acks, t.answers = make(chan *writer.Append, 1), make(chan ack, 1), make(chan reply)
	t.group.Go(func() { t.appendAll(ctx) })
	defer func() {
		cancel()
		t.alarm.Stop()
		t.pool.close()
		close(t.appends)
		t.group.Wait()
	}()
	for {
		work, err := t.writer.Step()
		if err != nil {
			return err
		}
		t.dispatch(ctx, &work)
		if t.stop == nil && t.drained() {
			return nil
		}
		if err := t.receive(ctx, &work); err != nil {
			return err
		}
	}
}

func (t *term) dispatch(ctx context.Context, work *writer.Work) {
	if work.Append != nil {
		t.appends <- work.Append
	}
	for _, task := range work.Tasks {
		t.pool.start(ctx, &t.group, task)
	}
	for _, question := range work.Questions {
		t.group.Go(func() {
			answer := t.outside.answer(ctx, question)
			if ctx.Err() != nil {
				return // the failure is this process's, and no answer
			}
			select {
			case t.answers <- reply{question, answer}:
			case <-ctx.Done():
			}
		})
	}
}

func (t *term) appendAll(ctx context.Context) {
	for a := range t.appends {
		t.acks <- ack{a, a.Run(ctx)}
	}
}

// receive waits for one input, unless there is more to decide, and then takes all else that is ready.
func (t *term) receive(ctx context.Context, work *writer.Work) error {
	if !work.More {
		if err := t.wait(ctx, binder.Earlier(work.Due, t.giveUp)); err != nil {
			return err
		}
	}
	select {
	case a := <-t.acks:
		if err := t.acknowledge(a); err != nil {
			return err
		}
	default:
	}
	for range len(t.pool.done) {
		t.finish(<-t.pool.done)
	}
	select {
	case <-t.deltas():
		t.observe()
	default:
	}
	if work.More {
		return t.wait(ctx, time.Unix(0, 1))
	}
	return nil
}

// ready stands in for an alarm that is due already.
var ready = func() chan time.Time {
	c := make(chan time.Time)
	close(c)
	return c
}()

func (t *term) wait(ctx context.Context, due time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-t.stop:
		t.drain()
	case a := <-t.acks:
		return t.acknowledge(a)
	case task := <-t.pool.done:
		t.finish(task)
	case <-t.deltas():
		t.observe()
	case r := <-t.answers:
		t.writer.Answer(r.question, r.answer)
	case checkpoint := <-t.keeper.Checkpoints():
		t.writer.Checkpoint(checkpoint)
	case <-t.alarmAt(due):
	}
	return nil
}

func (t *term) alarmAt(due time.Time) <-chan time.Time {
	if due.IsZero() {
		return nil
	}
	wait := time.Until(due)
	if wait <= 0 {
		return ready
	}
	if !due.Equal(t.alarmDue) {
		t.alarmDue = due
		t.alarm.Reset(wait)
	}
	return t.alarm.C
}

func (t *term) acknowledge(a ack) error {
	if a.err != nil {
		return a.err
	}
	t.writer.Acknowledge(a.Append)
	t.keeper.Commit(a.End(), a.Changes)
	return nil
}

func (t *term) finish(task *binder.Task) {
	t.pool.busy--
	t.writer.Finish(task)
}

// deltas is nil while the log is too far behind, and once a drain has only the log left to wait for.
func (t *term) deltas() <-chan struct{} {
	if t.writer.Full() || t.stop == nil && t.writer.Load().Decisions == 0 {
		return nil
	}
	return t.feed.Ready()
}

func (t *term) observe() {
	t.items = t.feed.Drain(t.items[:0], deltasPerStep)
	for _, item := range t.items {
		t.writer.Observe(item)
	}
	clear(t.items)
}

func (t *term) drain() {
	t.logger.Info("stopping: finishing what is decided", "decisions", t.writer.Load().Decisions)
	t.stop, t.giveUp = nil, time.Now().Add(drainTimeout)
	t.writer.Drain()
	t.observe()
}

func (t *term) drained() bool {
	load, now := t.writer.Load(), time.Now()
	switch {
	case t.writer.Idle():
		return true
	case !now.Before(t.giveUp):
		t.logger.Warn("stopping with work left; the next writer finishes the decisions that are in the log", "decisions", load.Decisions, "events", load.Events)
		return true
	case load.Decisions == 0 && load.Events > 0:
		t.giveUp = binder.Earlier(t.giveUp, now.Add(eventsTimeout))
	}
	return false
}
