package binder

import (
	"context"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// runTimeout bounds one Run, and so each request in it.
const runTimeout = 30 * time.Second

// serverErrorTries is how often a request is repeated when the server answers with its own
// error. A broken webhook gives one for ever, and must not hold room for ever.
const serverErrorTries = 3

// Task is one order, or one Event, on its way.
type Task struct {
	order   Order
	options *Options
	notice  *Notice

	// These belong to the Binder.
	lane       int
	running    bool
	replaced   bool
	withdrawal string
	retries    int
	due        time.Time

	// These belong to Run while the task is running.
	now          time.Time
	stage        int
	failure      string // why the order is being given up
	conflict     bool   // the failure is that the pod had changed
	uncertain    bool   // a binding may be in flight: ours that timed out, or an earlier writer's
	serverErrors int
	claims       claimProgress
	written      []eventlog.Write
	notices      []Notice
	next         next
	err          error // behind a retry
	outcome      *eventlog.Outcome
}

// next is what a Run asks for.
type next uint8

const (
	proceed next = iota // run again
	retry               // run again after a rest
	park                // wait for the volumes
	finished
)

// Order returns the task's order, and what it has written so far. It is for a parked task.
func (t *Task) Order() (*Order, []eventlog.Write) { return &t.order, t.written }

// Run makes the task's next requests. It is safe beside other tasks and the Binder.
func (t *Task) Run(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	t.next = proceed
	switch {
	case t.notice != nil:
		t.sendEvent(ctx)
	case t.order.Action == eventlog.ActionBind:
		t.bind(ctx)
	default:
		t.reportAndEvict(ctx)
	}
}

func (t *Task) finish(result eventlog.Result, message string) {
	t.next = finished
	t.outcome = &eventlog.Outcome{Decision: t.order.Seq, Pod: t.order.Pod.Key, Result: result, Error: message, Written: t.written}
}

func (t *Task) retry(err error) { t.next, t.err = retry, err }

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

// errRefused marks an error that is no request's, and that repeating will not cure.
var errRefused = errors.New("refused")

func refusal(err error) error { return errors.Mark(err, errRefused) }

// definite reports whether an error proves that the request changed nothing.
func definite(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return errors.Is(err, errRefused)
	}
	code := status.Status().Code
	// Credentials come back, so a 401 is waited out like an outage.
	return code >= 400 && code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
}

// repeats arranges to send a request again, and is false if the error should end the order instead.
func (t *Task) repeats(err error) bool {
	if definite(err) {
		return false
	}
	if apierrors.IsInternalError(err) {
		if t.serverErrors++; t.serverErrors >= serverErrorTries {
			return false
		}
	}
	t.retry(err)
	return true
}
