package binder

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	defaultWindow = 256
	firstRetry    = 100 * time.Millisecond
	slowestRetry  = 5 * time.Second
)

// Binder orders the work: bindings and evictions first, then conditions, then Events.
type Binder struct {
	options Options
	tasks   map[uint64]*Task
	byPod   map[eventlog.Key][]*Task // in log order; only the first may write
	lanes   [laneCount]lane
	resting []*Task // until their retry
	parked  map[uint64]*Task
	ahead   int
	dropped uint64

	backlogEnd time.Time // the zero time when there is none
}

// New returns a Binder with nothing to do.
func New(options Options) *Binder {
	options.Window = cmp.Or(options.Window, defaultWindow)
	if options.Poster == nil {
		options.Poster = Clients{options.Client, options.Client}
	}
	return &Binder{options: options, tasks: map[uint64]*Task{}, byPod: map[eventlog.Key][]*Task{}, parked: map[uint64]*Task{}}
}

// Submit takes an order. It replaces a report about the same pod that has not been started.
func (b *Binder) Submit(order Order) {
	t := &Task{order: order, options: &b.options, lane: laneReports, failure: order.Withdrawal, uncertain: order.Inherited}
	if order.Action == eventlog.ActionBind || order.Action == eventlog.ActionPreempt {
		t.lane = laneUrgent
		b.ahead++
	}
	b.tasks[order.Seq] = t
	line := slices.DeleteFunc(b.byPod[order.Pod.Key], func(earlier *Task) bool {
		earlier.replaced = earlier.lane == laneReports && len(earlier.order.Claims) == 0 && earlier.order.Pod == order.Pod
		if earlier.replaced && !earlier.running {
			delete(b.tasks, earlier.order.Seq)
			return true
		}
		return false
	})
	if b.byPod[order.Pod.Key] = append(line, t); len(line) == 0 {
		b.enqueue(t)
	}
}

// Withdraw stops an order as soon as that is safe. Its outcome still comes, and may be that it had landed.
func (b *Binder) Withdraw(seq uint64, reason string) {
	if t := b.tasks[seq]; t != nil {
		t.withdrawal = reason
		b.unpark(t)
	}
}

// Parked returns the bindings that wait for their volumes, oldest first.
func (b *Binder) Parked() []*Task {
	if len(b.parked) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(b.parked), func(a, b *Task) int { return cmp.Compare(a.order.Seq, b.order.Seq) })
}

// Resume ends a wait for volumes: they are ready, unless failure says why they never will be.
func (b *Binder) Resume(seq uint64, failure string) {
	if t := b.parked[seq]; t != nil {
		if failure != "" {
			t.failure = volumeFailure + failure
		}
		b.unpark(t)
	}
}

func (b *Binder) unpark(t *Task) {
	if b.parked[t.order.Seq] == t {
		delete(b.parked, t.order.Seq)
		b.ahead++
		b.enqueue(t)
	}
}

// Finish takes a task back after its Run, and returns the decision's outcome if that is now certain.
func (b *Binder) Finish(t *Task, now time.Time) *eventlog.Outcome {
	t.running = false
	b.lanes[t.lane].running--
	for _, n := range t.notices {
		b.Notify(n, now)
	}
	t.notices = nil
	switch {
	case t.next == finished || t.replaced:
		b.close(t)
		return t.outcome
	case t.next == retry:
		if b.options.Retrying != nil && t.notice == nil {
			b.options.Retrying(t.order.Seq, t.order.Pod.Key, t.err)
		}
		t.due = now.Add(min(firstRetry<<min(t.retries, 10), slowestRetry))
		t.retries++
		b.resting = append(b.resting, t)
	case t.next == park && t.withdrawal == "":
		t.due, b.parked[t.order.Seq] = now.Add(t.order.VolumeTimeout), t
		b.ahead--
	default:
		b.enqueue(t)
	}
	return nil
}

func (b *Binder) close(t *Task) {
	if t.notice != nil {
		return
	}
	if delete(b.tasks, t.order.Seq); t.lane == laneUrgent {
		b.ahead--
	}
	key := t.order.Pod.Key
	if b.byPod[key] = b.byPod[key][1:]; len(b.byPod[key]) > 0 {
		b.enqueue(b.byPod[key][0])
	} else {
		delete(b.byPod, key)
	}
}

func (b *Binder) advance(now time.Time) {
	b.resting = slices.DeleteFunc(b.resting, func(t *Task) bool {
		if t.due.After(now) {
			return false
		}
		b.enqueue(t)
		return true
	})
	if first := b.firstTimeout(); !first.IsZero() && !first.After(now) {
		for _, t := range b.Parked() {
			if !t.due.After(now) {
				b.Resume(t.order.Seq, "context deadline exceeded")
			}
		}
	}
}

func (b *Binder) firstTimeout() (due time.Time) {
	for _, t := range b.parked {
		due = Earlier(due, t.due)
	}
	return due
}

// Due returns when Start next has something to do by the clock alone, or the zero time.
func (b *Binder) Due() time.Time {
	due := Earlier(b.firstTimeout(), b.backlogEnd)
	for _, t := range b.resting {
		due = Earlier(due, t.due)
	}
	return due
}

// Earlier returns the earlier of two deadlines, of which the zero time is none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Room returns how many more bindings and preemptions may be decided. Those that wait for a volume take none.
func (b *Binder) Room() int { return b.options.Window - b.ahead }

// Load is what a Binder has in hand.
type Load struct {
	Decisions     int // without an outcome, the parked ones aside
	Parked        int
	Events        int
	DroppedEvents uint64 // ever, because too many waited
}

// Load returns the current numbers.
func (b *Binder) Load() Load {
	events := &b.lanes[laneEvents]
	return Load{len(b.tasks) - len(b.parked), len(b.parked), len(events.ready) + events.running, b.dropped}
}
