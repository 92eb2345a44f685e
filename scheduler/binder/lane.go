package binder

import (
	"time"

	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

const (
	laneBindings   = iota // bindings and preemptions
	laneConditions        // the conditions of pods that stay pending
	laneEvents
	laneRoutine // the status of groups that are bound
	laneCount
)

// A lane's width is how many of its requests may be in flight. A lane gets its full width only while the lanes
// above it are quiet, except that routine writes give way only to bindings.
const (
	bindingsWidth   = 64
	conditionsWidth = 48
	eventsWidth     = 16
	yieldingWidth   = 2 // of conditions and routine writes, while bindings are busy

	// A backlog counts as over only after this long. In a shorter gap, its next decisions may just be waiting for the
	// log.
	backlogGrace = 250 * time.Millisecond
)

// MaxRunning bounds the tasks that are between Start and Finish: those of each lane, those of the narrow lane, and one
// probe.
const MaxRunning = laneCount*(bindingsWidth+maxHung) + narrowWidth + 1

type lane struct {
	flows   heap.Heap[*flow] // the flows that have a ready task and are not stuck
	waiting int              // the ready tasks of those flows
	running int              // the running tasks, but for those that hang or that the narrow lane started
	hung    int
}

func (l *lane) busy() bool { return l.waiting > 0 || l.running > 2*yieldingWidth }

// WantsOrders reports whether a new order would be started soon. While it would not, the writer can let more decisions
// gather in one frame at no cost.
func (b *Binder) WantsOrders() bool {
	// A new order takes turns with those that have left the window, so only the window's backlog delays it.
	return min(b.lanes[laneBindings].waiting, b.inWindow) < max(b.options.Window/4, 1)
}

// Start appends the tasks that should run now. Each must be Run once, and then given to Finish.
func (b *Binder) Start(tasks []*Task, now time.Time) []*Task {
	b.Advance(now)
	bindings, conditions := &b.lanes[laneBindings], &b.lanes[laneConditions]
	// The window follows the client's rate limit. More requests than that would only wait there, in front of an urgent pod's.
	tasks = b.startLane(tasks, bindings, min(bindingsWidth, b.options.Window), now)
	width := yieldingWidth
	if !bindings.busy() {
		width = min(conditionsWidth, max(b.options.Window/2, yieldingWidth))
	}
	tasks = b.startLane(tasks, conditions, width, now)
	tasks = b.startLane(tasks, &b.lanes[laneRoutine], min(width, eventsWidth), now)
	if bindings.waiting+conditions.waiting > 0 {
		b.backlogEnd = now.Add(backlogGrace)
	} else if !now.Before(b.backlogEnd) {
		b.backlogEnd = time.Time{}
	}
	tasks = b.startEvents(tasks, now)
	tasks = b.startNarrow(tasks, now)
	return b.startProbe(tasks)
}

func (b *Binder) startLane(tasks []*Task, l *lane, width int, now time.Time) []*Task {
	for len(l.flows) > 0 && l.running < width {
		f := l.flows[0]
		t := f.takeReady()
		if t != nil {
			f.turn = b.nextTicket()
			b.startRunning(t, false, now)
			tasks = append(tasks, t)
		}
		b.updateLanes(f)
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
	// A nomination that hangs too would double the time for which the task takes up the narrow lane.
	if t.flow.stuck {
		t.nomination.tries = nominationTries
	}
	if t.join != nil {
		t.join.takeMembers()
	}
	if t.group != nil {
		t.group.takeNewer()
	}
	t.running = &runningTask{task: t, narrow: narrow}
	t.flow.running++
	if narrow {
		t.flow.narrowRunning++
	}
	*b.counterOf(t.running)++
	b.hangs.add(t.running, now)
}

func (b *Binder) stopRunning(t *Task) {
	b.hangs.remove(t.running)
	*b.counterOf(t.running)--
	if t.running.narrow {
		t.flow.narrowRunning--
	}
	if t.running.hung {
		t.flow.hung--
	}
	t.flow.running--
	t.running = nil
}

// counterOf returns the counter in which a running task is counted.
func (b *Binder) counterOf(r *runningTask) *int {
	switch {
	case r.hung:
		return &b.lanes[r.task.lane].hung
	case r.narrow:
		return &b.narrow.running
	default:
		return &b.lanes[r.task.lane].running
	}
}
