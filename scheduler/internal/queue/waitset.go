package queue

import (
	"cmp"

	"github.com/berth-scheduler/berth/eventlog"
)

// WaitSet is waiting pods that are bound to get the same answer. Waking it sends out
// only its first pod, which is called the probe. The next pod follows only if the probe's
// answer was new, so ten thousand replicas that still do not fit cost one attempt.
type WaitSet struct {
	// FullBackoff makes a woken pod wait until its backoff is over even if the
	// queue is idle. It is for pods whose attempts cost others work, such as an extender.
	FullBackoff bool
	// OnEmpty is called when the last pod has left.
	OnEmpty func()

	members  itemHeap // without the probe
	probe    *Item
	wakeup   Wakeup // why the last probe was sent
	periodic bool   // it was sent by the safety net, and not because of a change
}

// Awake reports whether the set has a probe out for a reason other than the safety net.
func (s *WaitSet) Awake() bool { return s.probe != nil && !s.periodic }

// Wait puts a held pod that fits nowhere in a set. isNew says whether its answer differs from its last.
func (q *Queue) Wait(item *Item, set *WaitSet, isNew bool) {
	item.failures++
	item.errors = 0
	q.startBackoff(item, item.failures)
	q.join(item, set, waiting, isNew)
}

// Gate puts a held pod that may not be tried yet in a set.
func (q *Queue) Gate(item *Item, set *WaitSet) { q.join(item, set, gated, false) }

func (q *Queue) join(item *Item, set *WaitSet, as place, isNew bool) {
	if item.set != set {
		q.leaveSet(item)
		item.set = set
		q.move(item, as)
		return
	}
	// The probe has come back. If its answer was new, the other pods must get that answer too.
	set.probe = nil
	q.move(item, as)
	if isNew && len(set.members) > 1 {
		q.Wake(set, set.wakeup)
	}
}

// leaveSet takes a held item out of its set, if it has one. If it was the probe, the set sends the next.
func (q *Queue) leaveSet(item *Item) {
	set := item.set
	if set == nil {
		return
	}
	item.set = nil
	if set.probe == item {
		set.probe = nil
		q.Wake(set, set.wakeup)
	}
	if set.probe == nil && len(set.members) == 0 {
		set.OnEmpty()
	}
}

// Wake sends a set's probe, unless one is out already. A probe of the safety net that
// has not been popped yet is sent again for the new reason, so that it is tried sooner.
func (q *Queue) Wake(set *WaitSet, why Wakeup) {
	periodic := why.Cause == eventlog.CausePeriodic
	item := cmp.Or(set.probe, set.members.First())
	if item == nil {
		return
	}
	hurried := set.periodic && !periodic && !item.Held()
	if set.probe != nil && !hurried {
		return
	}
	// The item must leave its place before set.periodic changes, because hasTimer reads that.
	q.move(item, held)
	item.Wakeup = why
	set.probe = item
	set.wakeup = why
	set.periodic = periodic
	switch {
	case periodic:
		q.move(item, whenIdle)
	case !item.backoffEnd.After(q.now):
		q.move(item, active)
	case q.backoff.CutShort && !set.FullBackoff:
		q.move(item, whenIdle)
	default:
		q.move(item, backoff)
	}
}
