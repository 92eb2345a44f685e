package binder

import (
	"cmp"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	defaultWindow = 256
	firstRetry    = 100 * time.Millisecond
	slowestRetry  = 5 * time.Second
	// longestRetryAfter bounds the rest that a server or a proxy can ask for.
	longestRetryAfter = time.Minute
)

// Binder orders the work: bindings and evictions first, then conditions, then Events.
type Binder struct {
	options    Options
	tasks      map[uint64]*Task         // the orders, by decision
	byPod      map[eventlog.Key][]*Task // in log order; only the first may write
	conditions map[eventlog.Key]*Task
	joins      map[eventlog.Ref]*Task // by claim
	resting    []*Task                // until their retry
	parked     map[uint64]*Task
	ahead      int // the tasks in the window
	events     int
	dropped    uint64

	lanes      [laneCount]lane
	narrow     narrowLane
	flows      map[flowKey]*flow
	tickets    uint64
	backlogEnd time.Time // the zero time when there is none
	nextSweep  time.Time
	hangs      hangWatch

	// These wait for the writer to take them.
	needs []Need
	news  []eventlog.Body
}

// New returns a Binder with nothing to do.
func New(options Options) *Binder {
	options.Window = cmp.Or(options.Window, defaultWindow)
	if options.Poster == nil {
		options.Poster = Clients{Bindings: options.Client, Events: options.Client}
	}
	return &Binder{
		options:    options,
		tasks:      map[uint64]*Task{},
		byPod:      map[eventlog.Key][]*Task{},
		conditions: map[eventlog.Key]*Task{},
		joins:      map[eventlog.Ref]*Task{},
		parked:     map[uint64]*Task{},
		flows:      map[flowKey]*flow{},
	}
}

// Submit takes an order. It replaces a report about the same pod that has not been started.
func (b *Binder) Submit(order Order) {
	t := &Task{order: order, options: &b.options, pod: order.Pod, lane: laneReports, withdrawal: order.Withdrawal}
	t.binding = bindingProgress{version: order.Version, inDoubt: order.Inherited, byUID: order.ByUID, unfenceable: order.ByUID}
	if order.Subject != nil {
		t.priority = ptr.Deref(order.Subject.Spec.Priority, 0)
	}
	if order.Action == eventlog.ActionBind || order.Action == eventlog.ActionPreempt {
		t.lane = laneUrgent
		b.enterWindow(t)
	}
	b.tasks[order.Seq] = t
	b.cancelCondition(order.Pod.Key)

	var line []*Task
	for _, earlier := range b.byPod[order.Pod.Key] {
		earlier.replaced = earlier.lane == laneReports && len(earlier.order.Claims) == 0 && earlier.pod == order.Pod
		if earlier.replaced && earlier.running == nil {
			delete(b.tasks, earlier.order.Seq)
		} else {
			line = append(line, earlier)
		}
	}
	b.byPod[order.Pod.Key] = append(line, t)
	switch {
	case len(line) == 0:
		b.enqueue(t)
	case line[0].leftWindow:
		b.leaveWindow(t)
	}
}

// Withdraw stops an order as soon as that is safe. Its outcome still comes, and may be that it had landed.
func (b *Binder) Withdraw(seq uint64, reason string) {
	if t := b.tasks[seq]; t != nil {
		t.withdrawal = reason
		b.unpark(t)
	}
}

// Parked returns the bindings that wait for their volumes, oldest first.
func (b *Binder) Parked() []*Task {
	if len(b.parked) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(b.parked), func(a, b *Task) int { return cmp.Compare(a.order.Seq, b.order.Seq) })
}

// Resume ends a wait for volumes: they are ready, unless failure says why they never will be.
func (b *Binder) Resume(seq uint64, failure string) {
	if t := b.parked[seq]; t != nil {
		if failure != "" {
			t.failure = volumeFailure + failure
		}
		b.unpark(t)
	}
}

func (b *Binder) unpark(t *Task) {
	if b.parked[t.order.Seq] == t {
		delete(b.parked, t.order.Seq)
		b.enqueue(t)
	}
}

// Finish takes a task back after its Run, and returns the decision's outcome if that is now certain.
func (b *Binder) Finish(t *Task, now time.Time) *eventlog.Outcome {
	if t.probe != nil {
		b.finishProbe(t.probe, now)
		return nil
	}
	b.stopRunning(t)
	b.judge(t, now)
	for _, notice := range t.last.notices {
		b.Notify(notice, now)
	}
	// A later order for the pod has a newer message.
	if t.last.condition != nil && len(b.byPod[t.pod.Key]) == 1 {
		b.submitCondition(t.last.condition)
	}
	switch next := t.last.next; {
	case next == finished || t.replaced:
		b.close(t)
		return t.last.outcome
	case next == retry:
		b.rest(t, now)
	case next == park && t.withdrawal == "":
		t.due = now.Add(t.order.VolumeTimeout)
		b.parked[t.order.Seq] = t
		b.leaveWindowForGood(t)
	case next == awaitLog:
		b.needs = append(b.needs, t.last.need)
		// The log may be long in reaching that version, since a namespace at its limit has its changes held back.
		if t.last.need.Version != 0 {
			b.leaveWindowForGood(t)
		}
	case next == awaitJoin:
		b.awaitJoin(t)
	default:
		b.enqueue(t)
	}
	return nil
}

func (b *Binder) rest(t *Task, now time.Time) {
	if b.options.Retrying != nil && t.isOrder() {
		b.options.Retrying(t.order.Seq, t.pod.Key, t.last.err)
	}
	delay := min(firstRetry<<min(t.retries, 10), slowestRetry)
	if seconds, asked := apierrors.SuggestsClientDelay(t.last.err); asked {
		delay = max(delay, min(time.Duration(seconds)*time.Second, longestRetryAfter))
	}
	t.due = now.Add(delay)
	t.retries++
	b.resting = append(b.resting, t)
}

func (b *Binder) close(t *Task) {
	b.leaveWindow(t)
	switch {
	case t.notice != nil:
		b.events--
	case t.condition != nil:
		if !t.replaced {
			delete(b.conditions, t.pod.Key)
		}
	case t.join != nil:
		b.closeJoin(t.join)
	default:
		b.closeOrder(t)
	}
}

func (b *Binder) closeOrder(t *Task) {
	delete(b.tasks, t.order.Seq)
	later := b.byPod[t.pod.Key][1:]
	if len(later) == 0 {
		delete(b.byPod, t.pod.Key)
		return
	}
	b.byPod[t.pod.Key] = later
	b.enqueue(later[0])
}

// Advance does what follows from the time alone. Start does so too.
func (b *Binder) Advance(now time.Time) {
	b.resting = slices.DeleteFunc(b.resting, func(t *Task) bool {
		if t.due.After(now) {
			return false
		}
		b.enqueue(t)
		return true
	})
	if first := b.firstTimeout(); !first.IsZero() && !first.After(now) {
		for _, t := range b.Parked() {
			if !t.due.After(now) {
				b.Resume(t.order.Seq, "context deadline exceeded")
			}
		}
	}
	b.watchForHangs(now)
	b.sweepFlows(now)
}

func (b *Binder) firstTimeout() (due time.Time) {
	for _, t := range b.parked {
		due = Earlier(due, t.due)
	}
	return due
}

// Due returns when Start next has something to do by the clock alone, or the zero time.
func (b *Binder) Due() time.Time {
	due := Earlier(b.firstTimeout(), b.backlogEnd)
	due = Earlier(due, b.narrow.due)
	due = Earlier(due, b.hangs.due)
	for _, t := range b.resting {
		due = Earlier(due, t.due)
	}
	return due
}

// Earlier returns the earlier of two deadlines, of which the zero time is none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// TakeNews returns what the writer should log, besides the outcomes that Finish returns: the Progress of a
// blocked binding, the Outcome of an order that was dropped, and a Pause for each failure that calls for one.
func (b *Binder) TakeNews() []eventlog.Body {
	news := b.news
	b.news = nil
	return news
}

// Room returns how many more bindings and preemptions may be decided. Tasks that have left the window take none.
func (b *Binder) Room() int { return b.options.Window - b.ahead }

func (b *Binder) enterWindow(t *Task) {
	t.inWindow = true
	b.ahead++
}

func (b *Binder) leaveWindow(t *Task) {
	if t.inWindow {
		t.inWindow = false
		b.ahead--
	}
}

// leaveWindowForGood takes a task that waits for something of its own out of the window, with the orders that wait behind it.
// It does not come back: hundreds may be ready at once, and would then stop every decision until they were done.
func (b *Binder) leaveWindowForGood(t *Task) {
	t.leftWindow = true
	b.leaveWindow(t)
	if b.tasks[t.order.Seq] == t {
		for _, later := range b.byPod[t.pod.Key] {
			b.leaveWindow(later)
		}
	}
}

// Load is what a Binder has in hand.
type Load struct {
	Decisions     int // without an outcome, the parked ones aside
	Parked        int
	Events        int    // and conditions that belong to no open decision
	DroppedEvents uint64 // ever, because too many waited
}

// Load returns the current numbers.
func (b *Binder) Load() Load {
	return Load{Decisions: len(b.tasks) - len(b.parked), Parked: len(b.parked), Events: b.events + len(b.conditions), DroppedEvents: b.dropped}
}
