package recorder

import (
	"bytes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// ordinaryEventBytes is about the most that an ordinary pod's event takes before compression.
const ordinaryEventBytes = 2 << 10

// objectName names an object within its namespace.
type objectName struct {
	kind eventlog.Kind
	name string
}

// Limits reports whether an object counts against its namespace's limit.
// A CSIStorageCapacity has a namespace, but is a driver's word to the whole cluster.
func Limits(kind eventlog.Kind, key eventlog.Key) bool {
	return key.Namespace != "" && kind != eventlog.KindCSIStorageCapacity
}

// Overdrawn reports whether a namespace has written twice its limit. Only what is stored counts here,
// so that a burst which has yet to be compressed never makes it so.
func (l *Limiter) Overdrawn(namespace string) bool {
	a := l.accounts[namespace]
	return a != nil && l.left(a) <= -l.limit
}

// holdOther keeps the newest version of an object that is not an unbound pod. One that
// a decision has reserved goes first, because retention waits for that decision to close.
func (l *Limiter) holdOther(record *trim.Record, reserved bool) {
	a := l.account(record.Namespace)
	l.markBehind(a)
	a.limited = true
	a.overdraft = true
	if record.Kind == eventlog.KindPod {
		a.forgetUnbound(record.Name)
	}
	object := objectName{kind: record.Kind, name: record.Name}
	if a.others[object] == nil {
		a.others[object] = a.otherQueue.PushBack(nil)
	}
	// A copy, since the caller's may be part of a whole view.
	a.others[object].Value = new(*record)
	if reserved {
		a.otherQueue.MoveToFront(a.others[object])
	}
}

func (a *account) forgetOther(object objectName) {
	if place := a.others[object]; place != nil {
		a.otherQueue.Remove(place)
		delete(a.others, object)
	}
}

func (l *Limiter) releaseOthers(a *account, log func(*trim.Record) bool) {
	for len(a.others) > 0 && l.left(a)-a.unsettled > -l.limit {
		record, _ := a.otherQueue.Front().Value.(*trim.Record)
		logged := log(record)
		if !logged {
			return
		}
		a.forgetOther(objectName{kind: record.Kind, name: record.Name})
	}
}

// putOverdrawn handles a change in an overdrawn namespace, of anything but an unbound pod.
//
// Most changes can wait, because only the namespace's own pods depend on them, and those wait too. What a pod takes
// of its node cannot wait, or a neighbour's pod would be sent to room that is not there. Such a change is logged at
// once: whole if it is of ordinary size, and otherwise as a summary, with the whole pod to follow.
func (r *Reconciler) putOverdrawn(record *trim.Record, whole *eventlog.Observed) {
	if summary, urgent := r.changedSummary(record); urgent {
		if sizeOf(whole) <= ordinaryEventBytes {
			r.limiter.forget(record.Kind, record.Key)
			r.emit(whole)
			return
		}
		summarized := *record
		summarized.Object = summary
		r.emit(r.eventOf(&summarized))
	}
	r.limiter.holdOther(record, r.known.Reserved(record.Kind, record.Key))
}

// changedSummary returns a pod's summary, and whether the log has another.
func (r *Reconciler) changedSummary(record *trim.Record) (summary []byte, changed bool) {
	if record.Kind != eventlog.KindPod {
		return nil, false
	}
	summary, err := trim.SummarizePod(record.Object)
	if err != nil {
		// The fold cannot read such a pod either, and will say so.
		return record.Object, true
	}
	_, _, logged, known := r.known.Lookup(record.Kind, record.Key)
	if !known {
		return summary, true
	}
	before, err := trim.SummarizePod(logged)
	return summary, err != nil || !bytes.Equal(before, summary)
}
