package queue

import (
	"container/heap"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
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

	order            uint64 // its place among equals, renewed by each failure
	failures, errors int
	until            time.Time // the end of its backoff
	place            place
	group            *Group // that it waits in, or is the probe of
	index            [2]int // in a heap by rank, and in the heap by time
}

type place uint8

const (
	held    place = iota // popped: being asked about, or bound
	active               // to be tried
	cooling              // woken within its backoff: tried when nothing is active
	backoff              // must wait its backoff out
	waiting              // in a group
	gated                // in a group, and not counted as unschedulable
	places
)

// Held reports whether the pod was popped and has not been put back.
func (i *Item) Held() bool { return i.place == held }

// The two orders of a line.
const (
	byRank = iota
	byTime
)

// line is a heap of items.
type line struct {
	items []*Item
	order int
}

func (l *line) Len() int { return len(l.items) }

func (l *line) Less(i, j int) bool {
	a, b := l.items[i], l.items[j]
	switch {
	case l.order == byTime:
		return a.until.Before(b.until)
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	default:
		return a.order < b.order
	}
}

func (l *line) Swap(i, j int) {
	l.items[i], l.items[j] = l.items[j], l.items[i]
	l.items[i].index[l.order], l.items[j].index[l.order] = i, j
}

// Push and Pop only resize: add and remove carry the item, typed.
func (l *line) Push(any) {}

func (l *line) Pop() any {
	l.items[len(l.items)-1] = nil
	l.items = l.items[:len(l.items)-1]
	return nil
}

func (l *line) add(item *Item) {
	item.index[l.order] = len(l.items)
	l.items = append(l.items, item)
	heap.Push(l, nil)
}

func (l *line) remove(item *Item) { heap.Remove(l, item.index[l.order]) }

func (l *line) first() *Item {
	if len(l.items) == 0 {
		return nil
	}
	return l.items[0]
}
