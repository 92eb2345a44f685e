package recorder

import (
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

const (
	// reviewEvery is how often held-back changes are looked at.
	reviewEvery = 250 * time.Millisecond
	// sweepEvery is how often the accounts of idle namespaces are dropped.
	sweepEvery = 10 * time.Minute
	// reserveShare of the limit, which is a minute's worth, is kept for deciding on the pods that are in the log already.
	reserveShare = 60
)

// DefaultLimit is the limit for a log that is kept within this many bytes. The largest is for one whose size is not known yet.
func DefaultLimit(logSize int64) int64 {
	const least, most, share = 8 << 20, 256 << 20, 32
	if logSize <= 0 {
		return most
	}
	return min(max(logSize/share, least), most)
}

// Limiter bounds what each namespace writes to the log: the limit at once, and the limit again in each hour.
// A change that does not fit is held back, and only the newest version of that object is logged once it does.
//
// Unbound pods are held back first, since that also stops all that would follow from them. A namespace that goes on to
// write twice its limit is overdrawn, and its other changes are held back too; see overdraft.go. They are released before
// any of its unbound pods, so those are never decided on a state that lacks them.
//
// The log tells only of overdrafts, for the sake of an audit. To the rest of Berth, a held-back change is one that the watch delivered late.
type Limiter struct {
	now   func() time.Time
	limit int64

	accounts   map[string]*account
	behind     []*account // those with changes that are held back, in a fixed order
	nextReview time.Time
	nextSweep  time.Time
}

// account is one namespace's use of the log.
type account struct {
	namespace string
	used      float64 // bytes as stored, less what the time up to usedAt has given back
	usedAt    time.Time
	unsettled int64 // bytes before compression, of events that are not acknowledged yet

	held  map[string]*heldPod // unbound pods, by name; nil unless the account is behind
	queue list.List           // of the *heldPod that have a record, oldest first

	others     map[objectName]*list.Element // the places in otherQueue
	otherQueue list.List                    // of the *trim.Record of all but unbound pods, in the order of release

	// limited says that the namespace really ran out. A pod may also wait a moment for earlier events to be settled.
	limited bool
	// overdraft says that a change to something other than an unbound pod has been held back since the account fell behind.
	overdraft bool
}

type heldPod struct {
	HeldPod
	record *trim.Record // nil if only an attempt was postponed
	size   int64        // of the record's event
	place  *list.Element
	told   time.Time
}

// HeldPod is a pod that waits for its namespace's limit.
type HeldPod struct {
	eventlog.Ref
	Scheduler string
}

// NewLimiter returns a Limiter for which no namespace has written anything.
func NewLimiter(limit int64, now func() time.Time) *Limiter {
	return &Limiter{now: now, limit: limit, accounts: map[string]*account{}}
}

// Limit returns the bytes that a namespace may write in an hour.
func (l *Limiter) Limit() int64 { return l.limit }

// SetLimit changes the limit.
func (l *Limiter) SetLimit(limit int64) { l.limit = limit }

// Charge counts an event's bytes before compression against a namespace, until Settle.
func (l *Limiter) Charge(namespace string, size int64) { l.account(namespace).unsettled += size }

// Settle replaces what was charged by what it took to store.
func (l *Limiter) Settle(namespace string, charged, stored int64) {
	a := l.account(namespace)
	l.refill(a)
	a.unsettled -= charged
	a.used += float64(stored)
	l.sweep()
}

// Postpones reports whether another attempt at a pod must wait: nothing is left
// for its decision, or it would be made on a version that is out of date.
func (l *Limiter) Postpones(pod HeldPod) bool {
	a := l.account(pod.Namespace)
	if held := a.held[pod.Name]; held != nil && held.record != nil {
		return true
	}
	if len(a.others) == 0 && l.left(a)-a.unsettled > 0 {
		delete(a.held, pod.Name)
		return false
	}
	l.hold(a, pod)
	a.limited = a.limited || l.left(a) <= l.reserve()
	return true
}

// admit reports whether an unbound pod's event may be logged now. If not, it keeps the record for release.
func (l *Limiter) admit(record *trim.Record, size int64) bool {
	a := l.account(record.Namespace)
	nothingHeld := a.queue.Len() == 0 && len(a.others) == 0
	if nothingHeld && l.left(a)-a.unsettled >= l.need(size) {
		return true
	}
	// An earlier pod of this name may have been bound.
	a.forgetOther(objectName{kind: record.Kind, name: record.Name})
	held := l.hold(a, HeldPod{Ref: record.Ref, Scheduler: record.Scheduler})
	// A copy, since the caller's may be part of a whole view.
	held.record = new(*record)
	held.size = size
	if held.place == nil {
		held.place = a.queue.PushBack(held)
	}
	a.limited = a.limited || l.left(a) < l.need(size)
	return false
}

func (l *Limiter) markBehind(a *account) {
	if a.held == nil {
		a.held = map[string]*heldPod{}
		a.others = map[objectName]*list.Element{}
		l.behind = append(l.behind, a)
	}
}

func (l *Limiter) hold(a *account, pod HeldPod) *heldPod {
	l.markBehind(a)
	held := a.held[pod.Name]
	if held == nil {
		held = &heldPod{}
		a.held[pod.Name] = held
	}
	held.HeldPod = pod
	return held
}

// forget drops what is held of an object that is gone, or whose newest version the log has.
func (l *Limiter) forget(kind eventlog.Kind, key eventlog.Key) {
	if len(l.behind) == 0 {
		return
	}
	a := l.accounts[key.Namespace]
	if a == nil {
		return
	}
	a.forgetOther(objectName{kind: kind, name: key.Name})
	if kind == eventlog.KindPod {
		a.forgetUnbound(key.Name)
	}
}

func (a *account) forgetUnbound(name string) {
	if held := a.held[name]; held != nil && held.place != nil {
		a.queue.Remove(held.place)
	}
	delete(a.held, name)
}

// forgetKind drops every held object of a kind, for a view that will bring them again.
func (l *Limiter) forgetKind(kind eventlog.Kind) {
	for _, a := range l.behind {
		for object := range a.others {
			if object.kind == kind {
				a.forgetOther(object)
			}
		}
		if kind == eventlog.KindPod {
			clear(a.held)
			a.queue.Init()
		}
	}
}

func (l *Limiter) account(namespace string) *account {
	a := l.accounts[namespace]
	if a == nil {
		a = &account{namespace: namespace}
		l.accounts[namespace] = a
	}
	return a
}

func (l *Limiter) refill(a *account) {
	now := l.now()
	if now.After(a.usedAt) {
		a.used = max(0, a.used-now.Sub(a.usedAt).Hours()*float64(l.limit))
	}
	a.usedAt = now
}

// left returns what a namespace may still write, apart from what is unsettled.
func (l *Limiter) left(a *account) int64 {
	l.refill(a)
	return l.limit - int64(a.used)
}

func (l *Limiter) reserve() int64 { return l.limit / reserveShare }

// need is what must be left for an event. It is capped so that even a pod larger than the limit gets its turn.
func (l *Limiter) need(size int64) int64 { return min(size, l.limit/2) + l.reserve() }

func (l *Limiter) sweep() {
	now := l.now()
	if now.Before(l.nextSweep) {
		return
	}
	l.nextSweep = now.Add(sweepEvery)
	maps.DeleteFunc(l.accounts, func(_ string, a *account) bool { return a.held == nil && a.unsettled == 0 && l.left(a) == l.limit })
}

// Due returns when Reconciler.Release next has something to do, or the zero time.
func (l *Limiter) Due() time.Time {
	if len(l.behind) == 0 {
		return time.Time{}
	}
	return l.nextReview
}

// review hands each held record that now fits to log, until that returns false. A small one may overtake a large one.
// It is false if no review was due.
func (l *Limiter) review(log func(*trim.Record) bool) bool {
	if len(l.behind) == 0 {
		return false
	}
	now := l.now()
	// A review that lies further ahead than that is from before the clock was set back.
	if wait := l.nextReview.Sub(now); wait > 0 && wait <= reviewEvery {
		return false
	}
	l.nextReview = now.Add(reviewEvery)
	for _, a := range l.behind {
		l.releaseOthers(a, log)
		if len(a.others) == 0 {
			l.releaseUnbound(a, log)
		}
	}
	l.behind = slices.DeleteFunc(l.behind, func(a *account) bool { return a.held == nil })
	return true
}

func (l *Limiter) releaseUnbound(a *account, log func(*trim.Record) bool) {
	left := l.left(a)
	for place := a.queue.Front(); place != nil; {
		held, _ := place.Value.(*heldPod)
		place = place.Next()
		if left-a.unsettled < l.need(held.size) {
			a.limited = a.limited || left < l.need(held.size)
			continue
		}
		logged := log(held.record)
		if !logged {
			return
		}
		a.forgetUnbound(held.Name)
	}
	if a.queue.Len() == 0 && left-a.unsettled >= l.reserve()/2 {
		a.held = nil
		a.limited = false
		a.overdraft = false
	}
}
