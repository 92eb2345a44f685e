package binder

import "time"

// An Event costs the API server about as much as a binding, so Events give way to a backlog entirely, within these limits.
const (
	maxEventDelay = 30 * time.Second
	// A Scheduled Event says nothing that its pod does not show, so it may wait out the largest backlogs.
	maxScheduledDelay = 5 * time.Minute
	// At half this number Events give way no longer, and at this number they are dropped.
	maxEvents = 250_000
)

// Notify queues an Event. It never holds up a binding: when too many wait, it is dropped and counted.
func (b *Binder) Notify(n Notice, now time.Time) {
	if b.events >= maxEvents {
		b.dropped++
		return
	}
	n.time = now
	b.events++
	// A smaller window means a low rate limit, under which the API server has time to spare.
	if n.eventKind == scheduled && b.options.Window >= defaultWindow {
		b.scheduled = append(b.scheduled, n)
	} else {
		b.enqueueEvent(n)
	}
}

func (b *Binder) enqueueEvent(n Notice) {
	f := b.flows[flowKey{lane: laneEvents, namespace: n.pod.Namespace}]
	if f != nil && f.stuck && len(f.ready) >= maxStuckEvents {
		b.events--
		b.dropped++
		return
	}
	b.enqueue(&Task{options: &b.options, notice: &n, pod: n.pod, lane: laneEvents})
}

// startEvents sends no Event during a backlog until they are too old or too many. Then they get as many requests as the
// bindings do, so that they keep up.
func (b *Binder) startEvents(tasks []*Task, now time.Time) []*Task {
	if b.serverSeemsDown() {
		return tasks
	}
	events := &b.lanes[laneEvents]
	quiet := b.backlogEnd.IsZero() && !b.lanes[laneBindings].busy() && !b.lanes[laneConditions].busy()
	overdue := b.events > maxEvents/2 || b.scheduledOverdue(now)
	if quiet || overdue {
		b.enqueueScheduled()
	}
	switch {
	case quiet:
		return b.startLane(tasks, events, eventsWidth, now)
	case overdue, events.waiting > 0 && now.Sub(events.flows[0].ready[0].notice.time) > maxEventDelay:
		return b.startLane(tasks, events, bindingsWidth, now)
	default:
		return tasks
	}
}

// scheduledOverdue allows the longer delay only during a backlog, and not while the lanes are merely busy.
func (b *Binder) scheduledOverdue(now time.Time) bool {
	delay := maxScheduledDelay
	if b.backlogEnd.IsZero() {
		delay = maxEventDelay
	}
	return len(b.scheduled) > 0 && now.Sub(b.scheduled[0].time) > delay
}

// enqueueScheduled moves only as many Scheduled Events to the lane as could start, since a Task is far larger than a Notice.
func (b *Binder) enqueueScheduled() {
	for len(b.scheduled) > 0 && b.lanes[laneEvents].waiting < bindingsWidth {
		b.enqueueEvent(b.scheduled[0])
		b.scheduled = b.scheduled[1:]
	}
	if len(b.scheduled) == 0 {
		b.scheduled = nil // frees the array
	}
}

// serverSeemsDown reports whether many tasks are backing off from requests that got no answer at all.
func (b *Binder) serverSeemsDown() bool {
	unanswered := 0
	for _, t := range b.backingOff {
		if !t.blocked {
			unanswered++
		}
	}
	return unanswered >= eventsWidth
}
