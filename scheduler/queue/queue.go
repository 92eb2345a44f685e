package queue

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Backoff is how long a pod rests after failing.
type Backoff struct {
	Initial, Max time.Duration
	// CutShort lets a woken pod be tried within its backoff when no other pod is active.
	CutShort bool
}

// Queue holds every pending pod of a scheduler, from arrival until it is seen bound.
type Queue struct {
	backoff                 Backoff
	now                     time.Time
	items                   map[eventlog.Key]*Item
	active, cooling, timers line
	order                   uint64
	counts                  [places]int
}

// New returns an empty queue.
func New(b Backoff, now time.Time) *Queue {
	return &Queue{backoff: b, now: now, items: map[eventlog.Key]*Item{}, timers: line{order: byTime}}
}

// Counts is the number of pods in each part of the queue, as kube-scheduler's metrics name them.
type Counts struct{ Active, Backoff, Unschedulable, Gated int }

// Counts returns the current numbers.
func (q *Queue) Counts() Counts {
	return Counts{q.counts[active], q.counts[cooling] + q.counts[backoff], q.counts[waiting], q.counts[gated]}
}

// Get returns a pod's item, or nil.
func (q *Queue) Get(key eventlog.Key) *Item { return q.items[key] }

// Add enters a new pod, held.
func (q *Queue) Add(key eventlog.Key, priority int32) *Item {
	q.order++
	item := &Item{Key: key, Priority: priority, Since: q.now, order: q.order}
	q.items[key] = item
	q.counts[held]++
	return item
}

// Remove forgets a pod.
func (q *Queue) Remove(item *Item) {
	q.Hold(item)
	q.counts[held]--
	delete(q.items, item.Key)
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
	item := q.active.first()
	if item == nil {
		item = q.cooling.first()
	}
	if item != nil {
		q.move(item, held)
	}
	return item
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
	delay := q.backoff.Initial
	for ; failures > 1 && delay < q.backoff.Max; failures-- {
		delay *= 2
	}
	q.order++
	item.order, item.until = q.order, q.now.Add(min(delay, q.backoff.Max))
}

// Now returns the time that was last handed in.
func (q *Queue) Now() time.Time { return q.now }

// Advance activates the pods whose backoff is over.
func (q *Queue) Advance(now time.Time) {
	if now.After(q.now) {
		q.now = now
	}
	for item := q.timers.first(); item != nil && !item.until.After(q.now); item = q.timers.first() {
		q.move(item, active)
	}
}

// Due returns when the next backoff ends, or the zero time.
func (q *Queue) Due() time.Time {
	if item := q.timers.first(); item != nil {
		return item.until
	}
	return time.Time{}
}

func (q *Queue) move(item *Item, to place) {
	q.eachLine(item, (*line).remove)
	q.counts[item.place]--
	item.place = to
	q.counts[to]++
	q.eachLine(item, (*line).add)
}

func (q *Queue) eachLine(item *Item, do func(*line, *Item)) {
	switch item.place {
	case active:
		do(&q.active, item)
	case cooling:
		do(&q.cooling, item)
		// The safety net's pods never overtake those that have a reason to be tried.
		if item.group == nil || !item.group.background {
			do(&q.timers, item)
		}
	case backoff:
		do(&q.timers, item)
	case waiting, gated:
		do(&item.group.members, item)
	default:
	}
}
