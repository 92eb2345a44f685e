package queue

import (
	"container/list"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

// Wakeup says why a pod is tried.
type Wakeup struct {
	Cause eventlog.Cause
	By    uint64 // the sequence number of the event that caused it, if there is one
}

// Item is a pod in the queue, or a gang with all its pending pods.
type Item struct {
	Key      eventlog.Key
	Priority int32
	Wakeup   Wakeup
	Since    time.Time // when it entered the queue
	Attempts int
	// GoesFirst sends it, after a failed attempt, to the front of its priority and not to the back.
	GoesFirst bool
	// Reported is when its last answer was logged, by this writer or an earlier one. It is zero for a new pod.
	Reported time.Time

	pods       int // how many it stands for
	place      place
	order      uint64 // its position among pods of its priority; a failed attempt sends it to the back
	failures   int    // the attempts that found no node
	errors     int    // the errors since the last of those
	backoffEnd time.Time

	set        *WaitSet // that it waits in, or is the probe of
	tenant     *tenant
	lane       *lane         // that it is active in, or was popped from
	index      int           // in the itemHeap of its place
	timerIndex int           // in the heap of timers
	inRotation *list.Element // while it is in a pause's rotation
}

// place is the part of the queue that an item is in. Only Queue.move changes it.
type place uint8

const (
	held     place = iota // popped: it is being tried, asked about, or bound
	active                // ready to be tried
	whenIdle              // woken within its backoff, or by the safety net: tried if nothing is active
	backoff               // not tried until its backoff is over
	waiting               // in a WaitSet, because it fits nowhere
	gated                 // in a WaitSet, because it may not be tried yet
	paused                // ready, but its namespace is paused and its turn has not come
	placeCount
)

// Held reports whether the pod was popped and has not been put back.
func (i *Item) Held() bool { return i.place == held }

// Paused reports whether the pod waits for its turn in a paused namespace.
func (i *Item) Paused() bool { return i.place == paused }

// hasTimer reports whether the end of its backoff makes the pod active. A probe of the
// safety net has no timer, so that it never overtakes a pod which has a reason to be tried.
func (i *Item) hasTimer() bool {
	periodic := i.set != nil && i.set.periodic
	return i.place == backoff || i.place == whenIdle && !periodic
}

// itemHeap orders items by Item.Before. An item is in at most one at a time.
type itemHeap = heap.Heap[*Item]

// Before puts the higher priority first, and then the pod that has been queued longer.
func (i *Item) Before(other *Item) bool {
	if i.Priority != other.Priority {
		return i.Priority > other.Priority
	}
	return i.order < other.order
}

// HeapIndex implements heap.Element.
func (i *Item) HeapIndex() *int { return &i.index }

// timer orders items by the end of their backoff.
type timer struct{ *Item }

func (t timer) Before(other timer) bool { return t.backoffEnd.Before(other.backoffEnd) }

func (t timer) HeapIndex() *int { return &t.timerIndex }
