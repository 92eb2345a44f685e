package binder

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	defaultWindow  = 256
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = 5 * time.Second
	// maxRetryAfter bounds the delay that a server or a proxy can ask for.
	maxRetryAfter = time.Minute
)

// Binder keeps the tasks that are not finished, and says which of them should run next.
type Binder struct {
	options    Options
	tasks      map[uint64]*Task            // the orders, by the number of their decision
	byPod      map[eventlog.Key][]*Task    // each pod's orders in log order; only the first may write
	conditions map[eventlog.Key]*Task      // the writes of conditions that belong to no order
	joins      map[eventlog.Ref]*Task      // the shared writes, by ResourceClaim
	groups     map[eventlog.GroupKey]*Task // the writes of groups' status
	backingOff []*Task
	inWindow   int // how many tasks are in the window

	events    int      // how many Events are yet to be sent
	scheduled []Notice // the Scheduled Events among them that are not in their lane yet, oldest first
	dropped   uint64   // how many Events were ever dropped

	volumeWaits map[uint64]*Task // the bindings that wait for their volumes, by decision
	// volumesDue is no later than the first timeout among those, so that no step has to look at all of them.
	volumesDue time.Time

	lanes      [laneCount]lane
	narrow     narrowLane
	flows      map[flowKey]*flow
	tickets    uint64    // the last number that nextTicket gave out
	backlogEnd time.Time // until then Events give way; the zero time if there is no backlog
	nextSweep  time.Time
	hangs      hangWatch

	// These wait for the writer to take them.
	needs []Need
	toLog []eventlog.Body
}

// New returns a Binder with nothing to do.
func New(options Options) *Binder {
	options.Window = cmp.Or(options.Window, defaultWindow)
	if options.Poster == nil {
		options.Poster = Clients{Bindings: options.Client, Events: options.Client}
	}
	return &Binder{
		options:     options,
		tasks:       map[uint64]*Task{},
		byPod:       map[eventlog.Key][]*Task{},
		conditions:  map[eventlog.Key]*Task{},
		joins:       map[eventlog.Ref]*Task{},
		groups:      map[eventlog.GroupKey]*Task{},
		volumeWaits: map[uint64]*Task{},
		flows:       map[flowKey]*flow{},
	}
}

// Submit takes an order. The orders for one pod run one after the other. An earlier one that would only write the
// pod's condition is out of date by now, and is dropped unless it is running.
func (b *Binder) Submit(order Order) {
	t := &Task{order: order, options: &b.options, pod: order.Pod, lane: laneConditions, withdrawal: order.Withdrawal}
	t.binding = bindingProgress{version: order.Version, inDoubt: order.Inherited, byUID: order.ByUID, unfenceable: order.ByUID}
	if order.Subject != nil {
		t.priority = ptr.Deref(order.Subject.Spec.Priority, 0)
	}
	if order.takesRoom() {
		t.lane = laneBindings
	}
	if order.TakesWindow() {
		b.enterWindow(t)
	}
	b.tasks[order.Seq] = t
	b.cancelCondition(order.Pod.Key)

	var ahead []*Task
	for _, earlier := range b.byPod[order.Pod.Key] {
		earlier.replaced = earlier.lane == laneConditions && len(earlier.order.Claims) == 0 && earlier.pod == order.Pod
		if earlier.replaced && earlier.running == nil {
			delete(b.tasks, earlier.order.Seq)
		} else {
			ahead = append(ahead, earlier)
		}
	}
	b.byPod[order.Pod.Key] = append(ahead, t)
	switch {
	case len(ahead) == 0:
		b.enqueue(t)
	case ahead[0].leftWindow:
		b.leaveWindow(t)
	}
}

// Withdraw stops an order as soon as that is safe. Its outcome still comes, and may say that the binding had landed.
func (b *Binder) Withdraw(seq uint64, reason string) {
	if t := b.tasks[seq]; t != nil {
		t.withdrawal = reason
		b.endVolumeWait(t)
	}
}

// AwaitingVolumes returns the bindings that wait for their volumes or devices, oldest first.
func (b *Binder) AwaitingVolumes() []*Task {
	return slices.SortedFunc(maps.Values(b.volumeWaits), func(a, b *Task) int { return cmp.Compare(a.order.Seq, b.order.Seq) })
}

// Resume ends a binding's wait for its volumes or devices. They are ready, unless failure says why they never will be.
func (b *Binder) Resume(seq uint64, failure string) {
	if t := b.volumeWaits[seq]; t != nil {
		switch {
		case failure == "":
		case len(t.AwaitedClaims()) > 0 && len(t.order.Volumes) == 0:
			t.failure = claimStage + ": " + failure
		default:
			t.failure = volumeFailure + failure
		}
		b.endVolumeWait(t)
	}
}

func (b *Binder) endVolumeWait(t *Task) {
	if b.volumeWaits[t.order.Seq] == t {
		delete(b.volumeWaits, t.order.Seq)
		b.enqueue(t)
	}
	if len(b.volumeWaits) == 0 {
		b.volumesDue = time.Time{}
	}
}

// Finish takes a task back after its Run, and returns the decision's outcome if that is now certain.
func (b *Binder) Finish(t *Task, now time.Time) *eventlog.Outcome {
	if t.probe != nil {
		b.finishProbe(t.probe, now)
		return nil
	}
	b.stopRunning(t)
	b.recordRun(t, now)
	for _, notice := range t.last.notices {
		b.Notify(notice, now)
	}
	b.notifyIfRequeued(t, now)
	// If the pod has a later order, that one has a newer message, and this condition is not written.
	if t.last.condition != nil && len(b.byPod[t.pod.Key]) == 1 {
		b.submitCondition(t.last.condition)
	}
	switch next := t.last.next; {
	case next == finished || t.replaced:
		b.close(t)
		return t.last.outcome
	case next == retry:
		b.backOff(t, now)
	case next == awaitVolumes && t.withdrawal == "":
		t.due = cmp.Or(t.last.due, now.Add(t.order.VolumeTimeout))
		b.volumeWaits[t.order.Seq] = t
		b.volumesDue = Earlier(b.volumesDue, t.due)
		b.leaveWindowForGood(t)
	case next == awaitLog:
		b.needs = append(b.needs, t.last.need)
		// The log may take long to reach that version, since a namespace at its limit has its changes held back.
		// And a gang whose parked members filled the window would wait for ever.
		t.parked = t.last.need.Gang
		if t.last.need.Version != 0 || t.parked {
			b.leaveWindowForGood(t)
		}
	case next == awaitJoin:
		b.awaitJoin(t)
	default:
		b.enqueue(t)
	}
	return nil
}

// backOff makes a task wait before its next try, twice as long each time, or as long as the server asked.
func (b *Binder) backOff(t *Task, now time.Time) {
	if b.options.Retrying != nil && t.isOrder() && !errors.Is(t.last.err, errAwaitsMember) {
		b.options.Retrying(t.order.Seq, t.pod.Key, t.last.err)
	}
	delay := min(initialBackoff<<min(t.retries, 10), maxBackoff)
	if seconds, asked := apierrors.SuggestsClientDelay(t.last.err); asked {
		delay = max(delay, min(time.Duration(seconds)*time.Second, maxRetryAfter))
	}
	t.due = now.Add(delay)
	t.retries++
	b.backingOff = append(b.backingOff, t)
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
	case t.group != nil:
		b.closeGroupWrite(t.group)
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

// Advance ends the backoffs and the waits that are over, and looks for requests that hang. Start calls it too.
func (b *Binder) Advance(now time.Time) {
	b.backingOff = slices.DeleteFunc(b.backingOff, func(t *Task) bool {
		if t.due.After(now) {
			return false
		}
		b.enqueue(t)
		return true
	})
	b.expireVolumeWaits(now)
	b.watchForHangs(now)
	b.sweepFlows(now)
}

func (b *Binder) expireVolumeWaits(now time.Time) {
	if b.volumesDue.IsZero() || b.volumesDue.After(now) {
		return
	}
	b.volumesDue = time.Time{}
	for _, t := range b.AwaitingVolumes() {
		if t.due.After(now) {
			b.volumesDue = Earlier(b.volumesDue, t.due)
		} else if len(t.AwaitedClaims()) > 0 {
			b.Resume(t.order.Seq, "") // the task looks at its claims once more, and says which one is late
		} else {
			b.Resume(t.order.Seq, "context deadline exceeded")
		}
	}
}

// Due returns when Start next has work even if nothing else happens, or the zero time for never.
func (b *Binder) Due() time.Time {
	due := Earlier(b.volumesDue, b.backlogEnd)
	due = Earlier(due, b.narrow.due)
	due = Earlier(due, b.hangs.due)
	for _, t := range b.backingOff {
		due = Earlier(due, t.due)
	}
	return due
}

// Earlier returns the earlier of two deadlines. The zero time means that there is no deadline.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// TakeToLog returns what the writer should log besides the outcomes that Finish returns: the Progress of a blocked
// binding, the Outcome of an order that was dropped, and a Pause for each failure that calls for one.
func (b *Binder) TakeToLog() []eventlog.Body {
	toLog := b.toLog
	b.toLog = nil
	return toLog
}

// Window returns how many bindings and preemptions the core may be ahead by.
func (b *Binder) Window() int { return b.options.Window }

// WindowLeft returns how many more bindings and preemptions the core may decide.
func (b *Binder) WindowLeft() int { return b.options.Window - b.inWindow }

func (b *Binder) enterWindow(t *Task) {
	t.inWindow = true
	b.inWindow++
}

func (b *Binder) leaveWindow(t *Task) {
	if t.inWindow {
		t.inWindow = false
		b.inWindow--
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

// Stats counts the work that a Binder has left.
type Stats struct {
	Decisions     int    // the orders without an outcome, but for those that wait for volumes
	Events        int    // the Events to be sent, and the conditions that belong to no order
	DroppedEvents uint64 // the Events that were ever dropped because too many waited
}

// Stats returns the current numbers.
func (b *Binder) Stats() Stats {
	return Stats{Decisions: len(b.tasks) - len(b.volumeWaits), Events: b.events + len(b.conditions) + len(b.groups), DroppedEvents: b.dropped}
}
