package queue

import (
	"container/list"
	"time"
)

// slowWrite is how long a paused namespace waits for the last pod's binding before it offers another pod all the same.
// It is above the time that a hanging webhook takes to fail, and far below the time that a pod may wait for a volume.
const slowWrite = time.Minute

// pause slows down a namespace whose writes keep failing, as they do behind a broken webhook. Each binding would hold
// room on a node until it failed. So the pods are let through one at a time, in rotation, with a backoff between them.
//
// They become active as usual, and Pop moves them here, so that nothing else in the queue has to know of pauses.
type pause struct {
	since time.Time
	// A webhook may cover only some of the namespace's pods, and a new pod may be the very one that repairs it. So the pods that
	// came during the pause and have not been tried get every second turn, and need not wait for all the others.
	newcomers       itemHeap
	rotation        list.List // of the other *Items, next first
	offered         *Item     // whose turn it is
	newcomerHadTurn bool
	turns           int       // how many led to a write, which sets the backoff
	next            time.Time // when the next turn may begin

	last      *Item // that used the last turn
	lastTried time.Time
}

// Pause starts to hold a namespace's pods back, unless it does already.
func (q *Queue) Pause(namespace string) {
	if q.pauses[namespace] == nil {
		q.pauses[namespace] = &pause{since: q.now, next: q.now.Add(q.backoff.Initial)}
	}
}

// Lift makes a paused namespace's ready pods active, each in its old place.
func (q *Queue) Lift(namespace string) {
	p := q.pauses[namespace]
	if p == nil {
		return
	}
	for !p.empty() {
		q.move(p.first(), active)
	}
	delete(q.pauses, namespace)
}

// EndTurn must follow each attempt that ends with no question. used says whether it leads to a binding or to evictions.
// Any other attempt holds no room and cannot lift the pause, so the next pod follows at once.
func (q *Queue) EndTurn(item *Item, used bool) {
	p := q.pauses[item.Key.Namespace]
	if p == nil || p.offered != item {
		return
	}
	p.offered = nil
	if used {
		p.turns++
		p.next = q.now.Add(q.backoff.after(p.turns))
		p.last = item
		p.lastTried = q.now
	}
	q.offer(p)
}

// offer makes the next pod active, if its turn has come.
func (q *Queue) offer(p *pause) {
	if due := q.nextTurn(p); due.IsZero() || due.After(q.now) {
		return
	}
	p.offered = p.first()
	p.newcomerHadTurn = p.offered.inRotation == nil
	q.move(p.offered, active)
}

// nextTurn returns when the next pod may be offered. It returns the zero time if there is none, or if one is on offer.
func (q *Queue) nextTurn(p *pause) time.Time {
	if p.offered != nil || p.empty() {
		return time.Time{}
	}
	writing := p.last != nil && p.last.Held() && q.items[p.last.Key] == p.last
	if writing {
		return p.lastTried.Add(max(slowWrite, q.backoff.Max))
	}
	return p.next
}

func (p *pause) add(item *Item) {
	if item.Attempts == 0 && item.Since.After(p.since) {
		p.newcomers.Push(item)
	} else {
		item.inRotation = p.rotation.PushBack(item)
	}
}

func (p *pause) remove(item *Item) {
	if item.inRotation == nil {
		p.newcomers.Remove(item)
		return
	}
	p.rotation.Remove(item.inRotation)
	item.inRotation = nil
}

func (p *pause) empty() bool { return len(p.newcomers)+p.rotation.Len() == 0 }

// first returns the pod that is next. There must be one.
func (p *pause) first() *Item {
	newcomersTurn := len(p.newcomers) > 0 && !p.newcomerHadTurn
	if newcomersTurn || p.rotation.Len() == 0 {
		return p.newcomers.First()
	}
	item, _ := p.rotation.Front().Value.(*Item)
	return item
}
