package binder

import (
	"context"
	"time"
)

const (
	// hangAfter is how long a request may go unanswered, with no other write of its flow accepted, before it makes way for others.
	hangAfter = 250 * time.Millisecond
	// failAfter is how long it may hang before it counts as a failure of its pod. A webhook that is merely slow answers sooner.
	failAfter = 5 * time.Second
	// maxHung requests of a lane may hang beside those that it has in flight. It takes 64 namespaces,
	// each with a whole lane of requests that hang at the same time, to reach it.
	maxHung = 64 * bindingsWidth

	probeTimeout = 5 * time.Second
	probeRetry   = time.Second
)

// runningTask is a task between Start and Finish.
type runningTask struct {
	task   *Task
	index  int  // its place in hangWatch.running
	narrow bool // the narrow lane started it

	call   uint32    // the number of the request that it is making
	since  time.Time // when the Binder first saw that request
	hung   bool
	failed bool // it has hung for failAfter
}

// hangWatch tells a webhook that hangs from an outage. A request counts as hanging only if the API server answers a
// later read, called a probe. In an outage the tasks stay in the window, so that the core does not run ahead with
// decisions that go stale.
type hangWatch struct {
	running   []*runningTask
	due       time.Time // when to look again; the zero time if there is nothing to look at
	probe     *Task     // at most one is in flight
	nextProbe time.Time
}

// probe is a read that is sent on behalf of the requests that are overdue.
type probe struct {
	suspects []*runningTask
	started  bool
	answered bool
}

func (w *hangWatch) add(r *runningTask, now time.Time) {
	r.call = r.task.calls.Load() + 1
	r.since = now
	r.index = len(w.running)
	w.running = append(w.running, r)
	w.due = Earlier(w.due, now.Add(hangAfter))
}

func (w *hangWatch) remove(r *runningTask) {
	last := len(w.running) - 1
	w.running[r.index] = w.running[last]
	w.running[r.index].index = r.index
	w.running[last] = nil
	w.running = w.running[:last]
	if last == 0 {
		w.due = time.Time{}
	}
}

// refresh starts the wait afresh if the task has gone on to another request.
func (r *runningTask) refresh(now time.Time) {
	if call := r.task.calls.Load(); call > r.call {
		r.call = call
		r.since = now
	}
}

// overdueAt returns when the request becomes a suspect. Each success in its flow puts that off, since the server is
// then only slow.
func (r *runningTask) overdueAt() time.Time {
	if succeeded := r.task.flow.succeeded; succeeded.After(r.since) {
		return succeeded.Add(hangAfter)
	}
	return r.since.Add(hangAfter)
}

func (b *Binder) watchForHangs(now time.Time) {
	w := &b.hangs
	if w.due.IsZero() || now.Before(w.due) {
		return
	}
	w.due = time.Time{}
	var suspects []*runningTask
	for _, r := range w.running {
		r.refresh(now)
		switch {
		case r.failed:
			// It has been counted already.
		case r.hung && now.Sub(r.since) < failAfter:
			w.due = Earlier(w.due, r.since.Add(failAfter))
		case r.hung:
			r.failed = true
			b.hungTooLong(r.task)
		case now.Before(r.overdueAt()):
			w.due = Earlier(w.due, r.overdueAt())
		default:
			suspects = append(suspects, r)
		}
	}
	switch {
	case len(suspects) == 0 || w.probe != nil:
		// If a probe is in flight, finishProbe has the suspects looked at again.
	case now.Before(w.nextProbe):
		w.due = Earlier(w.due, w.nextProbe)
	default:
		w.probe = &Task{options: &b.options, pod: suspects[0].task.pod, probe: &probe{suspects: suspects}}
	}
}

func (b *Binder) startProbe(tasks []*Task) []*Task {
	t := b.hangs.probe
	if t == nil || t.probe.started {
		return tasks
	}
	t.probe.started = true
	return append(tasks, t)
}

func (t *Task) probeServer(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := t.getPod(ctx, t.pod)
	t.probe.answered = err == nil
}

func (b *Binder) finishProbe(p *probe, now time.Time) {
	w := &b.hangs
	w.probe = nil
	if len(w.running) > 0 {
		w.due = now
	}
	if !p.answered {
		w.nextProbe = now.Add(probeRetry)
		return
	}
	for _, r := range p.suspects {
		if r.task.running != r {
			continue // it has finished meanwhile
		}
		r.refresh(now)
		if now.Before(r.overdueAt()) {
			continue
		}
		b.leaveWindowForGood(r.task)
		b.markStuck(r.task.flow)
		if b.lanes[r.task.lane].hung >= maxHung {
			w.nextProbe = now.Add(probeRetry)
			continue
		}
		// The request no longer takes up any of its lane's width.
		*b.counterOf(r)--
		r.hung = true
		r.task.flow.hung++
		*b.counterOf(r)++
	}
}
