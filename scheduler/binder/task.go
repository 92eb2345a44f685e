package binder

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	// requestTimeout is above the API server's own 34 seconds, so that the refusal of a webhook that hangs arrives.
	requestTimeout = 40 * time.Second
	// pluginTimeout bounds one call of an embedding program's plugins.
	pluginTimeout = 30 * time.Second
	// serverErrorTries is how often a request is repeated when the server answers with an error of its own.
	serverErrorTries = 3
)

// Task is one piece of work on its way: an order, unless one of the next four fields is set.
type Task struct {
	notice    *Notice
	condition *conditionWrite
	join      *sharedJoin
	probe     *probe

	order   Order
	options *Options
	pod     eventlog.Ref // that the work is about

	// These belong to the Binder.
	lane       int
	priority   int32
	ticket     uint64 // its place among tasks of equal priority
	index      int    // in its flow's heap of ready tasks
	flow       *flow  // that it waits or runs in
	inWindow   bool
	leftWindow bool // it has left the window for good, and so do the pod's later orders
	blocked    bool // its last Run failed though the API server was answering, so it retries in the narrow lane
	replaced   bool
	withdrawal string
	retries    int
	due        time.Time
	obstacle   *eventlog.Progress // the last that was reported
	running    *runningTask       // nil unless it is between Start and Finish

	// Run writes these while the Binder reads them, to notice a request that hangs.
	calls    atomic.Uint32
	inPlugin atomic.Bool

	// These belong to Run while the task is running.
	now          time.Time
	stage        int
	failure      string // why the order is being given up
	webhook      string // behind the failure
	serverErrors int
	seen         *corev1.Pod // whole, as the API server last showed it
	binding      bindingProgress
	claims       claimProgress
	written      []eventlog.Write
	last         runResult
}

// runResult is what one Run hands to Finish.
type runResult struct {
	next    next
	err     error // behind a retry
	need    Need  // behind awaitLog
	outcome *eventlog.Outcome

	read     bool            // the API server answered a read
	accepted bool            // it accepted a write
	refusal  *admissionError // admission refused a write

	notices   []Notice
	condition *conditionWrite
}

// next is what a Run asks for.
type next uint8

const (
	proceed   next = iota // run again
	retry                 // run again after a rest
	park                  // wait for the volumes
	awaitLog              // wait for the writer to meet a Need
	awaitJoin             // wait for the write that adds the pod to a claim's users
	finished
)

// errWait is how a stage says that it has chosen what the task waits for, and must then be run again.
var errWait = errors.New("the task waits")

// Order returns the task's order, and what it has written so far. It is for a task that is parked or finished.
func (t *Task) Order() (*Order, []eventlog.Write) { return &t.order, t.written }

func (t *Task) isOrder() bool { return t.order.Decision != nil }

func (t *Task) binds() bool { return t.isOrder() && t.order.Action == eventlog.ActionBind }

// Run makes the task's next requests. It is safe beside other tasks and the Binder.
func (t *Task) Run(ctx context.Context) {
	switch {
	case t.notice != nil:
		t.sendEvent(ctx)
	case t.condition != nil:
		t.writeCondition(ctx)
	case t.join != nil:
		t.joinForAll(ctx)
	case t.probe != nil:
		t.probeServer(ctx)
	case t.binds():
		t.bind(ctx)
	default:
		t.reportAndEvict(ctx)
	}
}

// read makes one request that changes nothing.
func (t *Task) read(ctx context.Context, request func(context.Context) error) error {
	err := t.call(ctx, requestTimeout, request)
	if err == nil || apierrors.IsNotFound(err) {
		t.last.read = true
	}
	return errors.WithStack(err)
}

// write makes one request that admission may refuse.
func (t *Task) write(ctx context.Context, request func(context.Context) error) error {
	err := t.call(ctx, requestTimeout, request)
	if err == nil {
		t.last.accepted = true
		return nil
	}
	err = recognizeAdmission(err)
	if refused := admissionIn(err); refused != nil {
		t.last.refusal = refused
	}
	return errors.WithStack(err)
}

// plugin calls an embedding program's plugins, if there are any. Their errors are never repeated.
func (t *Task) plugin(ctx context.Context, step func(context.Context, Extensions) error) error {
	if t.options.Extensions == nil {
		return nil
	}
	t.inPlugin.Store(true)
	defer t.inPlugin.Store(false)
	return refusal(t.call(ctx, pluginTimeout, func(ctx context.Context) error { return step(ctx, t.options.Extensions) }))
}

func (t *Task) call(ctx context.Context, timeout time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	t.calls.Add(1)
	return do(ctx)
}

// fail notes why the order cannot be carried out.
func (t *Task) fail(err error) {
	t.failure = err.Error()
	t.webhook = ""
	if refused := admissionIn(err); refused != nil {
		t.webhook = refused.webhook
	}
}

func (t *Task) finish(result eventlog.Result) {
	outcome := &eventlog.Outcome{Decision: t.order.Seq, Pod: t.pod.Key, Result: result, Written: t.written}
	if result != eventlog.ResultDone {
		outcome.Error = t.failure
	}
	if result == eventlog.ResultFailed {
		outcome.Webhook = t.webhook
	}
	t.last.next = finished
	t.last.outcome = outcome
}

func (t *Task) retry(err error) {
	t.last.next = retry
	t.last.err = err
}

// worthRepeating reports whether to send a request again, and counts the server's own errors towards their limit.
func (t *Task) worthRepeating(err error) bool {
	if definite(err) {
		return false
	}
	if !apierrors.IsInternalError(err) {
		return true
	}
	t.serverErrors++
	return t.serverErrors < serverErrorTries
}

// finishOrRetry ends a Run of a task that makes one write, and that is dropped if the write is refused.
func (t *Task) finishOrRetry(err error) {
	t.last.next = finished
	if err != nil && t.worthRepeating(err) {
		t.retry(err)
	}
}

// wrote records a write to a volume or claim, of which only the last counts.
func (t *Task) wrote(kind eventlog.Kind, key eventlog.Key, version uint64) {
	for i := range t.written {
		if w := &t.written[i]; w.Kind == kind && w.Key == key {
			w.Version = version
			return
		}
	}
	t.written = append(t.written, eventlog.Write{Kind: kind, Key: key, Version: version})
}
