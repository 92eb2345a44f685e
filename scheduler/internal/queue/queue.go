package queue

import (
	"cmp"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

// Backoff is how long a pod rests after failing.
type Backoff struct {
	Initial, Max time.Duration
	// CutShort lets a woken pod be tried within its backoff when no other pod is active.
	CutShort bool
}

// after returns the rest that follows a number of failures in a row.
func (b Backoff) after(failures int) time.Duration {
	delay := b.Initial
	for ; failures > 1 && delay < b.Max; failures-- {
		delay *= 2
	}
	return min(delay, b.Max)
}

// Queue holds every pending pod of a scheduler, from arrival until it is seen bound.
type Queue struct {
	backoff Backoff
	now     time.Time
	items   map[eventlog.Key]*Item
	active  activeQueue
	cooling line
	timers  heap.Heap[timer]
	pauses  map[string]*pause // by namespace
	order   uint64
	counts  [places]int
}

// New returns an empty queue.
func New(b Backoff, now time.Time) *Queue {
	return &Queue{
		backoff: b, now: now, items: map[eventlog.Key]*Item{},
		active: activeQueue{levels: map[int32]*level{}}, pauses: map[string]*pause{},
	}
}

// Counts is the number of pods in each part of the queue, as kube-scheduler's metrics name them.
type Counts struct{ Active, Backoff, Unschedulable, Gated int }

// Counts returns the current numbers.
func (q *Queue) Counts() Counts {
	return Counts{q.counts[active], q.counts[cooling] + q.counts[backoff] + q.counts[paused], q.counts[waiting], q.counts[gated]}
}

// Get returns a pod's item, or nil.
func (q *Queue) Get(key eventlog.Key) *Item { return q.items[key] }

// Add enters a new pod, held.
func (q *Queue) Add(key eventlog.Key, priority int32) *Item {
	item := &Item{Key: key, Priority: priority, Since: q.now, order: q.nextOrder()}
	q.active.enrol(item)
	q.items[key] = item
	q.counts[held]++
	return item
}

// Remove forgets a pod.
func (q *Queue) Remove(item *Item) {
	q.Hold(item)
	q.counts[held]--
	delete(q.items, item.Key)
	q.active.release(item)
	q.EndTurn(item, false)
}

// Activate makes a pod ready to be tried.
func (q *Queue) Activate(item *Item, why Wakeup) {
	q.Hold(item)
	item.Wakeup = why
	q.move(item, active)
}

// Resume puts a held pod back in the place that it had.
func (q *Queue) Resume(item *Item) { q.move(item, active) }

// Pop holds and returns the next pod to try, or nil.
func (q *Queue) Pop() *Item {
	for {
		item := cmp.Or(q.active.first(), q.cooling.First())
		if item == nil {
			return nil
		}
		if !q.admits(item) {
			continue
		}
		if item.place == cooling {
			item.lane = nil
		}
		q.move(item, held)
		return item
	}
}

// Hold takes a pod out of every line.
func (q *Queue) Hold(item *Item) {
	q.move(item, held)
	q.part(item)
}

// Retry backs a pod off after an error. It needs no event to be tried again.
func (q *Queue) Retry(item *Item, by uint64) {
	q.Hold(item)
	item.errors++
	q.rest(item, item.errors)
	item.Wakeup = Wakeup{eventlog.CauseBackoff, by}
	q.move(item, backoff)
}

func (q *Queue) rest(item *Item, failures int) {
	item.order = q.nextOrder()
	item.until = q.now.Add(q.backoff.after(failures))
}

// nextOrder returns a place behind all that were given out before.
func (q *Queue) nextOrder() uint64 {
	q.order++
	return q.order
}

// Now returns the time that was last handed in.
func (q *Queue) Now() time.Time { return q.now }

// Advance activates the pods whose backoff is over.
func (q *Queue) Advance(now time.Time) {
	if now.After(q.now) {
		q.now = now
	}
	for len(q.timers) > 0 && !q.timers.First().until.After(q.now) {
		q.move(q.timers.First().Item, active)
	}
	for _, p := range q.pauses {
		q.offer(p)
	}
}

// Due returns when the next backoff ends or a paused namespace has its next turn, or the zero time.
func (q *Queue) Due() (due time.Time) {
	if len(q.timers) > 0 {
		due = q.timers.First().until
	}
	for _, p := range q.pauses {
		if turn := q.nextTurn(p); !turn.IsZero() && (due.IsZero() || turn.Before(due)) {
			due = turn
		}
	}
	return due
}

func (q *Queue) move(item *Item, to place) {
	q.leavePlace(item)
	item.place = to
	q.enterPlace(item)
}

func (q *Queue) enterPlace(item *Item) {
	q.counts[item.place]++
	if item.timed() {
		q.timers.Push(timer{item})
	}
	switch item.place {
	case active:
		q.active.add(item)
	case cooling:
		q.cooling.Push(item)
	case waiting, gated:
		item.group.members.Push(item)
	case paused:
		q.pauses[item.Key.Namespace].add(item)
	default:
	}
}

func (q *Queue) leavePlace(item *Item) {
	q.counts[item.place]--
	if item.timed() {
		q.timers.Remove(timer{item})
	}
	switch item.place {
	case active:
		q.active.remove(item)
	case cooling:
		q.cooling.Remove(item)
	case waiting, gated:
		item.group.members.Remove(item)
	case paused:
		q.pauses[item.Key.Namespace].remove(item)
	default:
	}
}

// timed reports whether the end of its backoff makes the pod active.
// The safety net's pods never overtake those that have a reason to be tried.
func (i *Item) timed() bool {
	background := i.group != nil && i.group.background
	return i.place == backoff || i.place == cooling && !background
}
