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
	// requestTimeout is longer than the API server's own 34 seconds, so that when a webhook hangs, the refusal still
	// arrives.
	requestTimeout = 40 * time.Second
	// pluginTimeout bounds one call of an embedding program's plugins.
	pluginTimeout = 30 * time.Second
	// serverErrorTries is how often a request is repeated when the server answers with an error of its own.
	serverErrorTries = 3
)

// Task is one piece of work on its way. It carries out an order, unless one of its first five fields is set.
type Task struct {
	notice    *Notice
	condition *conditionWrite
	group     *groupWrite
	join      *sharedJoin
	probe     *probe

	order   Order
	options *Options
	pod     eventlog.Ref // the pod or the group that the work is about

	// These belong to the Binder.
	lane       int
	priority   int32
	ticket     uint64 // among tasks of equal priority, the lowest ticket goes first
	index      int    // in its flow's heap of ready tasks
	flow       *flow  // the flow that it waits or runs in
	inWindow   bool
	leftWindow bool        // it has left the window for good, and so do the pod's later orders
	blocked    bool        // its last Run failed though the API server was answering, so it retries in the narrow lane
	parked     bool        // it has passed PreBind, and waits for the rest of its gang
	replaced   bool        // a later order for the pod has made it useless
	withdrawal string      // why the order was withdrawn, if it was
	preemption *Preemption // set if it was withdrawn for a preemptor
	retries    int
	due        time.Time          // when its backoff or its wait for volumes ends
	obstacle   *eventlog.Progress // the last obstacle that was logged
	running    *runningTask       // nil unless it is between Start and Finish

	// Run writes these while the Binder reads them, to notice a request that hangs.
	calls    atomic.Uint32
	inPlugin atomic.Bool

	// These belong to Run while the task is running.
	now          time.Time
	stage        int    // for a binding, an index into stages; otherwise 0 for the condition and then one for each victim
	failure      string // why the order is being given up
	webhook      string // the webhook that caused that failure, if one did
	serverErrors int
	seen         *corev1.Pod // the untrimmed pod, as the API server last showed it
	binding      bindingProgress
	nomination   nominationProgress
	message      messageProgress
	claims       claimProgress
	written      []eventlog.Write
	last         runResult
}

// runResult is what one Run hands to Finish.
type runResult struct {
	next    nextStep
	err     error             // set with retry
	due     time.Time         // set with awaitVolumes if the wait is for devices
	need    Need              // set with awaitLog
	outcome *eventlog.Outcome // set when an order is finished

	read     bool            // the API server answered a read
	accepted bool            // it accepted a write
	refusal  *admissionError // admission refused a write

	notices   []Notice
	condition *conditionWrite
	givenUp   *conditionWrite // for ReportGivenUp
}

// nextStep is what a Run asks the Binder to do with its task.
type nextStep uint8

const (
	proceed      nextStep = iota // run again
	retry                        // run again after a backoff
	awaitVolumes                 // wait for the volumes, or for the binding conditions of devices
	awaitLog                     // wait for the writer to meet a Need
	awaitJoin                    // wait for the write that adds the pod to a claim's users
	finished
)

// errWait is returned by a stage that has set what its task waits for. The stage is run again after the wait.
var errWait = errors.New("the task waits")

// Order returns the task's order, and what it has written so far. The task must not be running.
func (t *Task) Order() (*Order, []eventlog.Write) { return &t.order, t.written }

func (t *Task) isOrder() bool { return t.order.Decision != nil }

func (t *Task) binds() bool { return t.isOrder() && t.order.Action == eventlog.ActionBind }

// Run makes the task's next requests. It may run on any goroutine, beside other tasks and the Binder.
func (t *Task) Run(ctx context.Context) {
	switch {
	case t.notice != nil:
		t.sendEvent(ctx)
	case t.condition != nil:
		t.writeCondition(ctx)
	case t.group != nil:
		t.writeGroup(ctx)
	case t.join != nil:
		t.writeSharedJoin(ctx)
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

// callPlugins calls an embedding program's plugins, if there are any. A call that fails is never repeated.
func (t *Task) callPlugins(ctx context.Context, step func(context.Context, Extensions) error) error {
	if t.options.Extensions == nil {
		return nil
	}
	t.inPlugin.Store(true)
	defer t.inPlugin.Store(false)
	return permanent(t.call(ctx, pluginTimeout, func(ctx context.Context) error { return step(ctx, t.options.Extensions) }))
}

// call counts each request, so that the Binder can tell one that hangs from many that follow each other.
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

// retryIfUseful asks for a retry if sending the request again may help, and reports whether it did.
// The server's internal errors count towards a limit, since many of them never pass.
func (t *Task) retryIfUseful(err error) bool {
	if definite(err) {
		return false
	}
	if apierrors.IsInternalError(err) {
		t.serverErrors++
		tries := serverErrorTries
		if t.order.Behaviours.TriesBindingFourTimes && t.binds() {
			tries++
		}
		if t.serverErrors >= tries {
			return false
		}
	}
	t.retry(err)
	return true
}

// retryOrFail gives the order up, unless sending the request again may help.
func (t *Task) retryOrFail(err error) {
	retrying := t.retryIfUseful(err)
	if !retrying {
		t.fail(err)
	}
}

// finishOrRetry ends a Run of a task that makes one write, and that is dropped if the write is refused.
func (t *Task) finishOrRetry(err error) {
	t.last.next = finished
	if err != nil {
		t.retryIfUseful(err)
	}
}

// recordWrite notes an object's version for the Outcome. The reservation lasts until the log has seen that version, so
// only the last write to each object counts.
func (t *Task) recordWrite(kind eventlog.Kind, key eventlog.Key, version uint64) {
	for i := range t.written {
		if w := &t.written[i]; w.Kind == kind && w.Key == key {
			w.Version = version
			return
		}
	}
	t.written = append(t.written, eventlog.Write{Kind: kind, Key: key, Version: version})
}
