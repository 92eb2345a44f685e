package binder

import (
	"time"

	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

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

// MaxRunning bounds the tasks that are between Start and Finish. The last one is the probe.
const MaxRunning = laneCount*(urgentWidth+maxHung) + narrowWidth + 1

type lane struct {
	flows   heap.Heap[*flow] // those that have a ready task and are not stuck
	waiting int              // their ready tasks
	running int              // without those that hang, or that the narrow lane started
	hung    int
}

func (l *lane) busy() bool { return l.waiting > 0 || l.running > 2*trickle }

// Hungry reports whether more orders would be started soon. While it is false, decisions may as well share a frame.
func (b *Binder) Hungry() bool {
	// A new order takes turns with those that have left the window, so only the window's backlog delays it.
	return min(b.lanes[laneUrgent].waiting, b.ahead) < max(b.options.Window/4, 1)
}

// Start appends the tasks that should run now. Each must be Run once, and then given to Finish.
func (b *Binder) Start(tasks []*Task, now time.Time) []*Task {
	b.Advance(now)
	urgent, reports := &b.lanes[laneUrgent], &b.lanes[laneReports]
	// The window follows the client's rate limit. More requests than that would only wait there, in front of an urgent pod's.
	tasks = b.startLane(tasks, urgent, min(urgentWidth, b.options.Window), now)
	if urgent.busy() {
		tasks = b.startLane(tasks, reports, trickle, now)
	} else {
		tasks = b.startLane(tasks, reports, min(reportsWidth, max(b.options.Window/2, trickle)), now)
	}
	if urgent.waiting+reports.waiting > 0 {
		b.backlogEnd = now.Add(lull)
	} else if !now.Before(b.backlogEnd) {
		b.backlogEnd = time.Time{}
	}
	tasks = b.startLane(tasks, &b.lanes[laneEvents], b.widthForEvents(now), now)
	tasks = b.startNarrow(tasks, now)
	return b.startProbe(tasks)
}

func (b *Binder) widthForEvents(now time.Time) int {
	events := &b.lanes[laneEvents]
	switch {
	case events.waiting == 0 || b.serverSeemsDown():
		return 0
	case b.backlogEnd.IsZero() && !b.lanes[laneUrgent].busy() && !b.lanes[laneReports].busy():
		return eventsWidth
	case now.Sub(events.flows[0].ready[0].notice.time) > eventPatience || events.waiting > maxEvents/2:
		return urgentWidth
	default:
		return 0
	}
}

func (b *Binder) serverSeemsDown() bool {
	unanswered := 0
	for _, t := range b.resting {
		if !t.blocked {
			unanswered++
		}
	}
	return unanswered >= eventsWidth
}

func (b *Binder) startLane(tasks []*Task, l *lane, width int, now time.Time) []*Task {
	for len(l.flows) > 0 && l.running < width {
		f := l.flows[0]
		if t := f.takeReady(); t != nil {
			f.turn = b.nextTicket()
			b.startRunning(t, false, now)
			tasks = append(tasks, t)
		}
		b.refile(f)
	}
	return tasks
}

// startRunning prepares a task for its Run.
func (b *Binder) startRunning(t *Task, narrow bool, now time.Time) {
	t.now = now
	t.last = runResult{}
	if t.withdrawal != "" {
		t.binding.withdrawn = true
		if t.failure == "" {
			t.failure = t.withdrawal
		}
	}
	if t.join != nil {
		t.join.gather()
	}
	t.running = &runningTask{task: t, narrow: narrow}
	t.flow.running++
	if narrow {
		t.flow.narrowRunning++
	}
	*b.slotsOf(t.running)++
	b.hangs.add(t.running, now)
}

func (b *Binder) stopRunning(t *Task) {
	b.hangs.remove(t.running)
	*b.slotsOf(t.running)--
	if t.running.narrow {
		t.flow.narrowRunning--
	}
	if t.running.hung {
		t.flow.hung--
	}
	t.flow.running--
	t.running = nil
}

// slotsOf returns the count that a running task is part of.
func (b *Binder) slotsOf(r *runningTask) *int {
	switch {
	case r.hung:
		return &b.lanes[r.task.lane].hung
	case r.narrow:
		return &b.narrow.running
	default:
		return &b.lanes[r.task.lane].running
	}
}
