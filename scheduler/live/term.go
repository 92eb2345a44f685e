package live

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// deltasPerStep keeps a flood of changes from starving decisions and acks.
const deltasPerStep = 512

// term is a replica's time as the writer of one Epoch. One goroutine steps the Writer, and others do its I/O.
type term struct {
	*replica
	takeover
	writer *writer.Writer
	state  *projector.State
	feed   *recorder.Feed
	unread *kubeversion.UnreadFields

	inspections chan func()   // functions to run between two steps
	over        chan struct{} // closed when no more inspections are taken
	busySince   atomic.Int64  // when the running Step began, in Unix nanoseconds, or 0
	synced      atomic.Bool   // the first Synced is in the log
	syncedAt    uint64        // the number of that event
	syncedTime  time.Time     // and its time
	dropped     uint64        // the dropped Events that the metric has counted

	watchdog watchdog
	group    sync.WaitGroup
	pool     pool
	appends  chan *writer.Append
	acks     chan ack
	answers  chan reply
	items    []recorder.Item

	heartbeat <-chan time.Time // nil unless the term is a waiting shadow's on a shared log
	lastBeat  uint64           // the last event at the time of the last heartbeat

	outageChecks *time.Ticker
	outageSince  time.Time // of the last outage that was logged

	timer         *time.Timer
	timerDue      time.Time
	stop          <-chan struct{} // closed to ask for a drain; nil once that has begun
	drainDeadline time.Time       // when draining ends at the latest
}

type ack struct {
	*writer.Append
	err error
}

type reply struct {
	question *scheduler.Question
	answer   *eventlog.Answer
}

// run returns nil after a drain, which is a stop that first finishes what is decided. When ctx ends it returns at
// once, and nothing more is written.
func (t *term) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	t.pool = newPool()
	t.timer = time.NewTimer(time.Hour)
	t.outageChecks = time.NewTicker(checkOutageEvery)
	defer t.outageChecks.Stop()
	t.appends = make(chan *writer.Append, 1)
	t.acks = make(chan ack, 1)
	t.answers = make(chan reply)
	t.inspections = make(chan func())
	t.over = make(chan struct{})
	stopHeartbeat := t.startHeartbeat()
	defer stopHeartbeat()
	appended := make(chan struct{})
	t.group.Go(func() {
		t.appendAll(ctx)
		close(appended)
	})
	t.term.Store(t)
	defer func() {
		t.term.Store(nil)
		close(t.over)
		cancel()
		t.timer.Stop()
		t.pool.close()
		t.group.Wait()
	}()
	err := t.watchdog.supervise(func() error { return t.loop(ctx) })
	close(t.appends)
	if errors.HasType(err, &badAttemptError{}) {
		// The next term follows at once, and a frame that was cut off on its way could still land and fence it.
		select {
		case <-appended:
		case <-time.After(drainTimeout):
		}
	}
	return err
}

// loop is the writer's goroutine.
func (t *term) loop(ctx context.Context) error {
	for {
		t.logOutage()
		t.busySince.Store(time.Now().UnixNano())
		work, err := t.writer.Step()
		t.busySince.Store(0)
		if err != nil {
			return err
		}
		t.dispatch(ctx, &work)
		if t.draining() {
			finished := t.advanceDrain()
			if finished {
				return t.logStop(ctx)
			}
		}
		if err := t.receive(ctx, &work); err != nil {
			return cmp.Or(context.Cause(ctx), err) // an append that was cut short is not the reason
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
			answer := t.external.answer(ctx, question)
			if ctx.Err() != nil {
				return // the call failed because the term ended, so it must not be logged as an answer
			}
			select {
			case t.answers <- reply{question: question, answer: answer}:
			case <-ctx.Done():
			}
		})
	}
}

func (t *term) appendAll(ctx context.Context) {
	for a := range t.appends {
		err := a.Run(ctx)
		t.acks <- ack{Append: a, err: err}
	}
}

// receive waits for one input, unless there is more to decide, and then takes what else is ready, so that one Step serves it all.
func (t *term) receive(ctx context.Context, work *writer.Work) error {
	timer := expired
	if !work.More {
		timer = t.timerAt(binder.Earlier(work.Due, t.drainDeadline))
	}
	if err := t.wait(ctx, timer); err != nil {
		return err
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
		return t.observe()
	default:
		return nil
	}
}

// expired stands in for a timer that is due already.
var expired = func() <-chan time.Time {
	c := make(chan time.Time)
	close(c)
	return c
}()

// wait blocks until one input comes, and handles it.
func (t *term) wait(ctx context.Context, timer <-chan time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-t.stop:
		if err := context.Cause(ctx); err != nil {
			return err // the end of the lease is no reason to drain
		}
		return t.drain()
	case a := <-t.acks:
		return t.acknowledge(a)
	case task := <-t.pool.done:
		t.finish(task)
	case <-t.deltas():
		return t.observe()
	case r := <-t.answers:
		t.writer.Answer(r.question, r.answer)
	case checkpoint := <-t.keeper.Checkpoints():
		t.writer.Checkpoint(checkpoint)
	case inspect := <-t.inspections:
		inspect()
	case <-t.heartbeat:
		t.beat()
	case <-t.outageChecks.C:
	case <-timer:
		t.timerDue = time.Time{} // if the clock was set back, the same time is due again
	}
	return nil
}

// timerAt returns a channel that receives at that time, or nil for the zero time.
func (t *term) timerAt(due time.Time) <-chan time.Time {
	if due.IsZero() {
		return nil
	}
	wait := time.Until(due)
	if wait <= 0 {
		return expired
	}
	if !due.Equal(t.timerDue) {
		t.timerDue = due
		t.timer.Reset(wait)
	}
	return t.timer.C
}

func (t *term) acknowledge(a ack) error {
	if a.err != nil {
		return a.err
	}
	t.writer.Acknowledge(a.Append)
	t.keeper.Commit(a.End(), a.Changes)
	syncedIsLogged := t.syncedAt != 0 && a.End().Seq >= t.syncedAt
	if syncedIsLogged && !t.synced.Load() {
		took := time.Since(t.began)
		t.synced.Store(true)
		t.setAside = nil // they were logged with the Synced
		t.metrics.TakeoverSeconds.Set(took.Seconds())
		t.logger.Info("synced", "event", t.syncedAt,
			"nodes", t.state.Len(eventlog.KindNode), "pods", t.state.Len(eventlog.KindPod), "took", took.Round(time.Millisecond))
	}
	return nil
}

func (t *term) finish(task *binder.Task) {
	t.pool.busy--
	t.writer.Finish(task)
	if dropped := t.writer.Stats().DroppedEvents; dropped > t.dropped {
		t.metrics.DroppedEvents.Add(float64(dropped - t.dropped))
		t.dropped = dropped
	}
}

// deltas returns the channel that signals changes of the cluster. It is nil while the log is too far behind, and once
// a drain has only the log left to wait for.
func (t *term) deltas() <-chan struct{} {
	if t.writer.Full() || t.draining() && t.writer.Stats().Decisions == 0 {
		return nil
	}
	return t.feed.Ready()
}

func (t *term) observe() error {
	t.logOutage() // a process that was frozen must say so before it logs what it missed
	t.items = t.feed.Drain(t.items[:0], deltasPerStep)
	defer clear(t.items)
	for i := range t.items {
		if err := t.checkCluster(&t.items[i]); err != nil {
			return err
		}
		t.writer.Observe(t.items[i])
	}
	return nil
}
