package live

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// One attempt that never returns would stop all scheduling, and again after each restart. Go cannot interrupt it, and
// after a panic the core's caches cannot be trusted. So the term is abandoned with all its memory, and the replica,
// which keeps its lease, starts another from the log. That term first logs that the pod is set aside.

// longestAttempt is counted in ticks that the watchdog saw, so that a process which was frozen blames no pod.
const (
	watchdogTick   = time.Second
	longestAttempt = 10 * watchdogTick
)

// badAttemptError ends a term because of one pod.
type badAttemptError struct {
	eventlog.SetAside
	detail string // for the scheduler's own output; it may name anything
}

func (e *badAttemptError) Error() string { return e.Pod.String() + ": " + e.Reason }

// watchdog knows which pod the writer's goroutine is running plugins for.
type watchdog struct {
	pod     atomic.Pointer[eventlog.Ref]
	changes atomic.Uint64
}

// abandoned takes the place of the pod once the term has gone on without the writer's goroutine.
var abandoned = new(eventlog.Ref)

// trying is called by the core with the pod at the start of each attempt, and with nil at its end.
func (w *watchdog) trying(pod *eventlog.Ref) {
	w.changes.Add(1)
	previous := w.pod.Swap(pod)
	if previous == abandoned {
		runtime.Goexit() // the attempt came back after all, and must not act on its answer
	}
}

// supervise runs the writer's loop on a goroutine of its own, and returns its result or a *badAttemptError.
func (w *watchdog) supervise(loop func() error) error {
	result := make(chan error, 1)
	go func() {
		defer w.recoverAttempt(result)
		result <- loop()
	}()
	ticker := time.NewTicker(watchdogTick)
	defer ticker.Stop()
	var seen uint64
	var unchanged time.Duration
	for {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
		}
		pod, changes := w.pod.Load(), w.changes.Load()
		if pod == nil || changes != seen {
			seen = changes
			unchanged = 0
			continue
		}
		unchanged += watchdogTick
		if unchanged < longestAttempt {
			continue
		}
		stillTrying := w.pod.CompareAndSwap(pod, abandoned)
		if stillTrying {
			reason := fmt.Sprintf("an attempt to schedule it took more than %v", longestAttempt)
			return &badAttemptError{SetAside: eventlog.SetAside{Pod: *pod, Reason: reason}}
		}
	}
}

// recoverAttempt turns a panic in an attempt into a *badAttemptError, and must be deferred. A panic outside an attempt
// is no pod's fault, and ends the process.
func (w *watchdog) recoverAttempt(result chan<- error) {
	pod := w.pod.Load()
	if pod == nil {
		return
	}
	value := recover()
	if value != nil {
		result <- &badAttemptError{
			SetAside: eventlog.SetAside{Pod: *pod, Reason: "an attempt to schedule it ended in a panic"},
			detail:   fmt.Sprintf("%v\n%s", value, debug.Stack()),
		}
	}
}
