package queue

import (
	"cmp"
	"iter"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

// Backoff is how long a pod waits after a failed attempt.
type Backoff struct {
	Initial, Max time.Duration
	// CutShort lets a woken pod be tried within its backoff when no other pod is active.
	CutShort bool
}

// after returns the backoff after a number of failures in a row. It doubles with each, up to Max.
func (b Backoff) after(failures int) time.Duration {
	delay := b.Initial
	for ; failures > 1 && delay < b.Max; failures-- {
		delay *= 2
	}
	return min(delay, b.Max)
}

// Queue holds every pending pod of a scheduler, from arrival until it is seen bound.
type Queue struct {
	backoff  Backoff
	now      time.Time
	items    map[eventlog.Key]*Item
	popped   *Item // the last one, while it is in items; the events that follow are mostly about it, and this saves their lookups
	active   activeQueue
	whenIdle itemHeap
	timers   heap.Heap[timer]
	pauses   map[string]*pause // by namespace
	order    uint64            // the last position that was given out
	counts   [placeCount]int
}

// headStart is how far ahead of all others an item that GoesFirst is put.
const headStart = 1 << 62

// New returns an empty queue.
func New(b Backoff, now time.Time) *Queue {
	return &Queue{
		backoff: b, now: now, order: headStart, items: map[eventlog.Key]*Item{},
		active: activeQueue{levels: map[int32]*level{}}, pauses: map[string]*pause{},
	}
}

// Counts is the number of pods in each part of the queue, as kube-scheduler's metrics name them.
type Counts struct{ Active, Backoff, Unschedulable, Gated int }

// Counts returns the current numbers.
func (q *Queue) Counts() Counts { return countsOf(q.counts) }

// Count counts some items, and the pods that they stand for.
func Count(some iter.Seq[*Item]) (items, pods Counts) {
	var itemsByPlace, podsByPlace [placeCount]int
	for item := range some {
		itemsByPlace[item.place]++
		podsByPlace[item.place] += item.pods
	}
	return countsOf(itemsByPlace), countsOf(podsByPlace)
}

func countsOf(byPlace [placeCount]int) Counts {
	return Counts{
		Active:        byPlace[active],
		Backoff:       byPlace[whenIdle] + byPlace[backoff] + byPlace[paused],
		Unschedulable: byPlace[waiting],
		Gated:         byPlace[gated],
	}
}

// Get returns a pod's item, or nil.
func (q *Queue) Get(key eventlog.Key) *Item {
	if q.popped != nil && q.popped.Key == key {
		return q.popped
	}
	return q.items[key]
}

// Add enters a new pod. It is held until it is activated.
func (q *Queue) Add(key eventlog.Key, priority int32) *Item {
	item := &Item{Key: key, Priority: priority, Since: q.now, pods: 1, order: q.nextOrder()}
	q.active.register(item)
	q.items[key] = item
	q.counts[held]++
	return item
}

// PutFirst moves a new item, which is still held, to the front of its priority.
func (q *Queue) PutFirst(item *Item) {
	item.GoesFirst = true
	item.order -= headStart
}

// Resize says how many pods a gang's item stands for in Counts.
func (q *Queue) Resize(item *Item, pods int) {
	q.counts[item.place] += pods - item.pods
	item.pods = pods
}

// Remove forgets a pod.
func (q *Queue) Remove(item *Item) {
	q.Hold(item)
	q.counts[held] -= item.pods
	delete(q.items, item.Key)
	q.popped = nil
	q.active.unregister(item)
	q.EndTurn(item, false)
}

// Activate makes a pod ready to be tried.
func (q *Queue) Activate(item *Item, why Wakeup) {
	q.Hold(item)
	item.Wakeup = why
	q.move(item, active)
}

// Resume makes a held pod active again, with the position and the Wakeup that it had.
func (q *Queue) Resume(item *Item) { q.move(item, active) }

// Peek returns the active pod whose turn it is, or nil.
func (q *Queue) Peek() *Item { return q.active.first() }

// Pop returns the next pod to try, which is then held, or nil if no pod is ready.
func (q *Queue) Pop() *Item {
	for {
		item := cmp.Or(q.active.first(), q.whenIdle.First())
		if item == nil {
			return nil
		}
		if p := q.pauses[item.Key.Namespace]; p != nil && p.offered != item {
			// The pod must wait for its turn in a paused namespace.
			q.move(item, paused)
			q.offer(p)
			continue
		}
		if item.place == whenIdle {
			item.lane = nil // it uses nobody's turn, so Charge ignores it
		}
		q.move(item, held)
		q.popped = item
		return item
	}
}

// Hold takes a pod out of its place and its WaitSet, but keeps it in the queue.
func (q *Queue) Hold(item *Item) {
	q.move(item, held)
	q.leaveSet(item)
}

// Retry backs a pod off after an error. It needs no event to be tried again.
func (q *Queue) Retry(item *Item, by uint64) {
	item.errors++
	q.Delay(item, item.errors, Wakeup{Cause: eventlog.CauseBackoff, By: by})
}

// Delay is Retry for a caller that counts the errors itself. With none, the item is active at once.
func (q *Queue) Delay(item *Item, errors int, why Wakeup) {
	q.Hold(item)
	q.startBackoff(item, errors)
	item.Wakeup = why
	if errors == 0 {
		q.move(item, active)
	} else {
		q.move(item, backoff)
	}
}

// DelayUntil keeps an item back until a time, in the position that it has.
func (q *Queue) DelayUntil(item *Item, until time.Time) {
	q.Hold(item)
	item.backoffEnd = until
	q.move(item, backoff)
}

// startBackoff also sends the pod behind all others of its priority, unless it GoesFirst.
func (q *Queue) startBackoff(item *Item, failures int) {
	item.order = q.nextOrder()
	if item.GoesFirst {
		item.order -= headStart
	}
	item.backoffEnd = q.now.Add(q.backoff.after(failures))
}

// nextOrder returns a position behind all that were given out before.
func (q *Queue) nextOrder() uint64 {
	q.order++
	return q.order
}

// Now returns the time that was last handed in.
func (q *Queue) Now() time.Time { return q.now }

// Advance sets the time, and activates the pods whose backoff is over or whose turn in a paused namespace has come.
func (q *Queue) Advance(now time.Time) {
	if now.After(q.now) {
		q.now = now
	}
	for len(q.timers) > 0 && !q.timers.First().backoffEnd.After(q.now) {
		q.move(q.timers.First().Item, active)
	}
	for _, p := range q.pauses {
		q.offer(p)
	}
}

// Due returns when the next backoff ends or a paused namespace has its next turn, or the zero time.
func (q *Queue) Due() (due time.Time) {
	if len(q.timers) > 0 {
		due = q.timers.First().backoffEnd
	}
	for _, p := range q.pauses {
		if turn := q.nextTurn(p); !turn.IsZero() && (due.IsZero() || turn.Before(due)) {
			due = turn
		}
	}
	return due
}

// move is the only way in which an item changes its place, so that the heaps and the counts always agree.
func (q *Queue) move(item *Item, to place) {
	q.leavePlace(item)
	item.place = to
	q.enterPlace(item)
}

func (q *Queue) enterPlace(item *Item) {
	q.counts[item.place] += item.pods
	if item.hasTimer() {
		q.timers.Push(timer{item})
	}
	switch item.place {
	case active:
		q.active.add(item)
	case whenIdle:
		q.whenIdle.Push(item)
	case waiting, gated:
		item.set.members.Push(item)
	case paused:
		q.pauses[item.Key.Namespace].add(item)
	default:
	}
}

func (q *Queue) leavePlace(item *Item) {
	q.counts[item.place] -= item.pods
	if item.hasTimer() {
		q.timers.Remove(timer{item})
	}
	switch item.place {
	case active:
		q.active.remove(item)
	case whenIdle:
		q.whenIdle.Remove(item)
	case waiting, gated:
		item.set.members.Remove(item)
	case paused:
		q.pauses[item.Key.Namespace].remove(item)
	default:
	}
}
