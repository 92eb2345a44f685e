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
	By    uint64 // an event
}

// Item is a pod in the queue.
type Item struct {
	Key      eventlog.Key
	Priority int32
	Wakeup   Wakeup
	Since    time.Time // when it entered the queue
	Attempts int
	// Reported is when its last answer was logged, by this writer or an earlier one. It is zero for a new pod.
	Reported time.Time

	order                 uint64 // its place among equals, renewed by each failure
	failures, errors      int
	until                 time.Time // the end of its backoff
	place                 place
	group                 *Group // that it waits in, or is the probe of
	tenant                *tenant
	lane                  *lane // that it is active in, or was popped from
	rankIndex, timerIndex int
	pausedAt              *list.Element // while it is in a pause's rotation
}

type place uint8

const (
	held    place = iota // popped: being asked about, or bound
	active               // to be tried
	cooling              // woken within its backoff: tried when nothing is active
	backoff              // must wait its backoff out
	waiting              // in a group
	gated                // in a group, and not counted as unschedulable
	paused               // ready, but its namespace is paused and its turn has not come
	places
)

// Held reports whether the pod was popped and has not been put back.
func (i *Item) Held() bool { return i.place == held }

func (i *Item) Before(other *Item) bool {
	if i.Priority != other.Priority {
		return i.Priority > other.Priority
	}
	return i.order < other.order
}

func (i *Item) HeapIndex() *int { return &i.rankIndex }

// line is items by priority, then by their place among equals.
type line = heap.Heap[*Item]

// timer is an item in the order in which backoffs end.
type timer struct{ *Item }

func (t timer) Before(other timer) bool { return t.until.Before(other.until) }

func (t timer) HeapIndex() *int { return &t.timerIndex }
