package binder

import "time"

const (
	laneUrgent = iota // bindings and preemptions
	laneReports
	laneEvents
	laneCount
)

// How many requests of each lane are in flight. A lower lane gets its full
// width only while those above it are quiet, and a trickle otherwise.
const (
	urgentWidth  = 64
	reportsWidth = 48
	eventsWidth  = 16
	trickle      = 2

	// Events give way to a burst of bindings entirely, but for no longer than this.
	eventPatience = 30 * time.Second
	maxEvents     = 100_000
	// A backlog is over once it has been gone this long. In a shorter gap its next decisions may only be waiting for the log.
	lull = 250 * time.Millisecond
)

type lane struct {
	ready   []*Task
	running int
}

func (l *lane) busy() bool { return len(l.ready) > 0 || l.running > 2*trickle }

func (b *Binder) enqueue(t *Task) { b.lanes[t.lane].ready = append(b.lanes[t.lane].ready, t) }

// Hungry reports whether more orders would be started soon. While it is false, decisions may as well share a frame.
func (b *Binder) Hungry() bool { return len(b.lanes[laneUrgent].ready) < b.options.Window/4 }

// Start appends the tasks that should run now. Each must be Run once, and then given to Finish.
func (b *Binder) Start(tasks []*Task, now time.Time) []*Task {
	b.advance(now)
	urgent, reports, events := &b.lanes[laneUrgent], &b.lanes[laneReports], &b.lanes[laneEvents]
	tasks = urgent.start(tasks, urgentWidth, now)
	if urgent.busy() {
		tasks = reports.start(tasks, trickle, now)
	} else {
		tasks = reports.start(tasks, reportsWidth, now)
	}
	if len(urgent.ready)+len(reports.ready) > 0 {
		b.backlogEnd = now.Add(lull)
	} else if !now.Before(b.backlogEnd) {
		b.backlogEnd = time.Time{}
	}
	switch {
	case len(events.ready) == 0 || len(b.resting) >= eventsWidth: // the API server is not answering
	case b.backlogEnd.IsZero() && !urgent.busy() && !reports.busy():
		tasks = events.start(tasks, eventsWidth, now)
	case now.Sub(events.ready[0].notice.time) > eventPatience || len(events.ready) > maxEvents/2:
		tasks = events.start(tasks, urgentWidth, now)
	}
	return tasks
}

func (l *lane) start(tasks []*Task, width int, now time.Time) []*Task {
	for len(l.ready) > 0 && l.running < width {
		t := l.ready[0]
		l.ready[0], l.ready = nil, l.ready[1:]
		if t.replaced {
			continue
		}
		if t.withdrawal != "" && t.failure == "" {
			t.failure = t.withdrawal
		}
		t.running, t.now = true, now
		l.running++
		tasks = append(tasks, t)
	}
	return tasks
}
