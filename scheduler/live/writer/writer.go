package writer

import (
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// These keep a backlog from starving the watches, the acks and the binder. A Step ends at whichever limit it reaches first.
const (
	attemptsPerStep = 64
	workPerStep     = queue.TurnWork
)

// Options configure a Writer for one Epoch.
type Options struct {
	State    *projector.State // the fold of the whole log; it is the Writer's from now on
	Position eventlog.Position
	// Frames has the hash of the frame of each open decision in State.
	Frames map[uint64]eventlog.Hash

	// SetAside are the pods whose attempts ended earlier Writers, and that may not be logged as such yet.
	SetAside []eventlog.SetAside

	Epoch  eventlog.Epoch
	Kinds  []eventlog.Kind // the Synced event is logged once there is a view of each
	Core   scheduler.Options
	Binder binder.Options
	Log    Log
	Now    func() time.Time

	// NamespaceLimit returns the bytes that one namespace's objects may write in an hour. It is asked after each ack.
	NamespaceLimit func() int64
	// Limiting, if set, is called when a namespace has reached that limit.
	Limiting func(namespace string, limit int64)

	// Attempted and Logged, if set, feed metrics. Logged is called before the event is folded.
	Attempted func(step *scheduler.Step, took time.Duration)
	Logged    func(eventlog.Event)
	// Folded, if set, is called for each event once the core has applied it.
	Folded func(*scheduler.Core, eventlog.Event)
}

// Writer writes one Epoch. It belongs to one goroutine. After an error, or a failed Append, it must be dropped with
// its state.
type Writer struct {
	options Options
	state   *projector.State
	core    *scheduler.Core
	binder  *binder.Binder

	limiter *recorder.Limiter
	limited map[string]int // the limiter's namespaces, as last reported

	reconciler *recorder.Reconciler
	views      map[eventlog.Kind]*eventlog.SyncedKind // the views since the last Synced; nil for an absent kind

	position eventlog.Position // the end of the last acknowledged frame
	next     *Append           // the batch that gathers events
	inFlight *Append           // the batch that is on its way to the log, or nil
	pace     pace
	clock    queueClock

	needs     []binder.Need                // what bindings have asked of the log, while their pod's version is not in it yet
	conflicts *memo.Map[eventlog.Ref, int] // how many of each pod's decisions were lost to a change of the pod
	heldPods  map[string]eventlog.Key      // by paused namespace: one of the pods that it holds

	barriers map[eventlog.GroupKey]*barrier
	groups   groupReports
	lost     lostMembers

	questions      questions
	nextReminder   time.Time // it needs no timer, since the periodic retry wakes the Writer while any pod waits
	volumesChanged bool      // something changed that a binding's volumes may depend on
	draining       bool
	err            error
}

// Work is what a Step asks for. Its slices are valid until the next Step.
type Work struct {
	Append    *Append               // Run it, then call Acknowledge
	Tasks     []*binder.Task        // Run each, then call Finish
	Questions []*scheduler.Question // ask each, then call Answer
	More      bool                  // call Step again without waiting
	Due       time.Time             // call Step then at the latest, unless it is the zero time
}

// New logs the Epoch event, and returns a Writer that decides once it has observed a view of every kind.
func New(options Options) (*Writer, error) {
	w := &Writer{
		options: options, state: options.State, core: scheduler.NewForTakeover(options.State, options.Core), binder: binder.New(options.Binder),
		views: map[eventlog.Kind]*eventlog.SyncedKind{}, position: options.Position, next: &Append{},
		conflicts: memo.New[eventlog.Ref, int](conflictedPods), heldPods: map[string]eventlog.Key{},
		barriers: map[eventlog.GroupKey]*barrier{},
		groups:   groupReports{byKey: map[eventlog.GroupKey]*groupReport{}, stale: map[eventlog.GroupKey]time.Time{}},
	}
	// Revisions only rise, so a program never writes on after a later one.
	if previous, seq := w.state.Epoch(); previous != nil {
		if _, err := config.RulesOf(previous); err != nil {
			return nil, errors.Wrapf(err, "the Epoch at event %d", seq)
		}
	}
	w.reconciler = recorder.NewReconciler(w.state, w.observed)
	w.limiter = recorder.NewLimiter(options.namespaceLimit(), options.Now)
	w.reconciler.Limit(w.limiter)
	w.emit(&options.Epoch)
	w.next.urgent = true
	return w, w.err
}

// Core returns the core, for reading on the Writer's goroutine.
func (w *Writer) Core() *scheduler.Core { return w.core }

// Stats counts the work that the binder has left.
func (w *Writer) Stats() binder.Stats { return w.binder.Stats() }

// Drain stops deciding. What is decided is still carried out.
func (w *Writer) Drain() { w.draining = true }

// Tick logs that the Writer was still recording at this time, by which readers can tell a stop from a quiet cluster. It
// returns the event's number.
func (w *Writer) Tick() uint64 { return w.emit(&eventlog.Tick{}) }

// Outage logs that the API server has stopped answering, or answers again.
func (w *Writer) Outage(outage *eventlog.Outage) { w.emit(outage) }

// Unfinished counts the orders and the Events that a stop should wait for.
func (w *Writer) Unfinished() (orders, events int) { return w.binder.Unfinished() }

// Idle reports whether every event is acknowledged, and the binder has nothing left but waits for volumes and webhooks.
func (w *Writer) Idle() bool {
	orders, events := w.binder.Unfinished()
	return w.inFlight == nil && w.next.batch.Len() == 0 && orders+events == 0
}

// Step decides what can be decided now, and returns the work that follows.
func (w *Writer) Step() (Work, error) {
	now := w.options.Now()
	var work Work
	w.release()
	if w.scheduling() {
		w.core.Advance(w.clock.advance(now, w.state.Time()))
		w.withdraw(now)
		w.checkLostMembers(now)
		w.checkVolumes()
		w.meetNeeds()
		w.binder.Advance(now)
		if w.draining {
			w.binder.DropUnsent()
		}
		w.logForBinder()
		w.checkBarriers()
		w.liftIdlePauses()
		work.More = w.decide(now)
		w.checkBarriers() // a preemptor may have taken a member's room
		w.reviewGroups(now)
		w.remind(now)
	}
	if w.err != nil {
		return Work{}, w.err
	}
	work.Questions = w.questions.start()
	work.Append = w.closeBatch(now)
	// Nothing is written to the cluster before the Epoch is in the log: all orders wait for an ack.
	work.Tasks = w.binder.Start(nil, now)
	for _, due := range []time.Time{w.coreDue(now), w.groups.due, w.lost.until, w.binder.Due(), w.questions.due(now), w.closeDue(), w.limiter.Due()} {
		work.Due = binder.Earlier(work.Due, due)
	}
	return work, nil
}

// coreDue leaves out a hold that is overdue while nothing may be decided, or the Writer would spin.
func (w *Writer) coreDue(now time.Time) time.Time {
	due := w.clock.toMachine(w.core.Due())
	if !due.After(now) && !w.mayDecide(now) {
		return time.Time{}
	}
	return due
}

func (w *Writer) mayDecide(now time.Time) bool {
	windowFull := w.binder.WindowLeft() <= w.unacknowledgedOrders()
	return w.err == nil && !w.draining && !windowFull && !w.Full() && !w.questions.blocking(now) && len(w.lost.decisions) == 0
}

// scheduling reports whether the Writer decides and acts. It does not before Synced, and never in shadow mode.
func (w *Writer) scheduling() bool {
	return w.err == nil && w.state.Synced() && w.state.Mode() == eventlog.ModeLive
}

// decide makes attempts until no pod is ready, or it may not go on. It returns true if it stopped only to let other
// work in.
func (w *Writer) decide(now time.Time) bool {
	work := 0
	for attempts := 0; attempts < attemptsPerStep && work < workPerStep; attempts++ {
		if !w.mayDecide(now) {
			return false
		}
		start := w.options.Now()
		step, ok := w.core.Next()
		if !ok {
			return false
		}
		work += step.Work
		step.Queued = w.clock.toMachine(step.Queued)
		if w.options.Attempted != nil {
			w.options.Attempted(&step, w.options.Now().Sub(start))
		}
		w.handleStep(&step, now)
	}
	return true
}

func (w *Writer) handleStep(step *scheduler.Step, now time.Time) {
	if w.postpones(step) {
		w.core.Postpone(step)
		return
	}
	if step.Deferral != nil {
		w.emit(step.Deferral)
	}
	switch d := step.Decision; {
	case step.Question != nil:
		w.questions.add(step.Question, now)
	case step.Tick:
		w.emit(&eventlog.Tick{})
	case step.Group != nil && !step.Repeat:
		w.logRun(step.Group, now)
	case step.Deleting:
		w.notifyAfterAck(binder.Deleting(step.Pod, step.Profile))
	case d != nil && !step.Repeat:
		// Only the passing of time has caused this decision, so the log must show that time has passed.
		byTime := d.Cause == eventlog.CauseBackoff || d.Cause == eventlog.CausePeriodic
		if byTime && !w.clockAffects(d.Pod.Key) {
			w.emit(&eventlog.Tick{})
		}
		seq := w.emit(d)
		if w.err == nil {
			w.pace.decided(now)
			w.submitAfterAck(w.orderOf(w.state.Open(seq), false))
		}
	}
}

// Checkpoint logs that a snapshot is stored.
func (w *Writer) Checkpoint(checkpoint *eventlog.Checkpoint) { w.emit(checkpoint) }

// emit numbers an event, folds it and adds it to the next batch. It returns the number. A failure is kept in w.err for
// Step to return, and makes every later call do nothing.
func (w *Writer) emit(body eventlog.Body) uint64 {
	if w.err != nil {
		return 0
	}
	now := w.options.Now()
	e := eventlog.Event{Seq: w.state.Seq() + 1, Time: time.UnixMicro(now.UnixMicro()).UTC(), Body: body}
	if e.Time.Before(w.state.Time()) {
		e.Time = w.state.Time()
	}
	if w.options.Logged != nil {
		w.options.Logged(e)
	}
	w.noteGroups(body) // a pod may be about to leave its group
	if err := w.core.Apply(e); err != nil {
		w.err = errors.Wrap(err, "the writer cannot fold its own event")
		return 0
	}
	w.noteGroups(body)
	if w.options.Folded != nil {
		w.options.Folded(w.core, e)
	}
	if w.next.batch.Len() == 0 {
		w.next.opened = now
	}
	before := w.next.batch.Size()
	w.next.batch.Add(e)
	w.charge(body, w.next.batch.Size()-before)
	return e.Seq
}
