package binder

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	laneUrgent = iota // bindings and preemptions
	laneReports
	laneRenewals // reports to a pod that stays nominated; its binding often comes first and replaces them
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
	// A burst is over after this long. It also pauses whenever its next decisions wait for the log.
	lull = 250 * time.Millisecond
)

type lane struct {
	ready   []*Task
	running int
}

func (l *lane) busy() bool { return len(l.ready) > 0 || l.running > 2*trickle }

func laneOf(o *Order) int {
	switch {
	case o.Action == eventlog.ActionBind || o.Action == eventlog.ActionPreempt:
		return laneUrgent
	case o.Node != "" && len(o.Claims) == 0:
		return laneRenewals
	default:
		return laneReports
	}
}

func (b *Binder) enqueue(t *Task) { b.lanes[t.lane].ready = append(b.lanes[t.lane].ready, t) }

// Hungry reports whether more orders would be started soon. While it is false, decisions may as well share a frame.
func (b *Binder) Hungry() bool { return len(b.lanes[laneUrgent].ready) < b.options.Window/4 }

// Start appends the tasks that should run now. Each must be Run once, and then given to Finish.
func (b *Binder) Start(tasks []*Task, now time.Time) []*Task {
	b.advance(now)
	urgent, reports := &b.lanes[laneUrgent], &b.lanes[laneReports]
	tasks = urgent.start(tasks, urgentWidth, now)
	if urgent.busy() {
		tasks = reports.start(tasks, trickle, now)
	} else {
		tasks = reports.start(tasks, reportsWidth, now)
	}
	if urgent.busy() || reports.busy() {
		b.burstEnd = now.Add(lull)
	} else if !now.Before(b.burstEnd) {
		b.burstEnd = time.Time{}
	}
	width := b.spareWidth(now)
	tasks = b.lanes[laneRenewals].start(tasks, min(width, eventsWidth), now)
	return b.lanes[laneEvents].start(tasks, width, now)
}

// spareWidth is how many requests may be in flight that no pod waits for.
func (b *Binder) spareWidth(now time.Time) int {
	switch events := b.lanes[laneEvents].ready; {
	case len(b.resting) >= eventsWidth: // the API server is not answering
		return 0
	case b.burstEnd.IsZero():
		return eventsWidth
	case len(events) > maxEvents/2 || len(events) > 0 && now.Sub(events[0].notice.time) > eventPatience:
		return urgentWidth
	default:
		return 0
	}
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
