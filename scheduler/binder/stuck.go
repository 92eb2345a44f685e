package binder

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

const (
	// failuresToPause is how many different pods must fail in a row before their namespace is held responsible.
	failuresToPause = 3
	// retriesToReport keeps a passing conflict or timeout out of the log.
	retriesToReport = 2
	// maxStuckEvents bounds the waiting Events of a namespace whose Events fail, so that it cannot use up all of
	// maxEvents.
	maxStuckEvents = 1000

	hangMessage = "writes for its pods get no answer, though the API server answers reads"
)

// recordRun notes what a Run has shown about its task and its flow: whether their writes are accepted or refused.
func (b *Binder) recordRun(t *Task, now time.Time) {
	f, run := t.flow, &t.last
	f.used = now
	switch {
	case run.refusal != nil:
		f.refusal = run.refusal
		if b.options.Refused != nil {
			b.options.Refused(run.refusal.webhook)
		}
		b.podFailed(t)
	case run.accepted && run.next != retry && t.failure == "":
		f.succeeded = now
		f.forgetFailures()
	}
	t.blocked = run.next == retry && (run.read || run.refusal != nil)
	if t.blocked {
		b.leaveWindowForGood(t)
	}
	if t.blocked && t.binds() && (run.refusal != nil || t.retries >= retriesToReport) {
		b.reportObstacle(t)
	}
	b.updateLanes(f)
}

func (f *flow) forgetFailures() {
	f.stuck = false
	f.failed = nil
	f.refusal = nil
	f.nextStart = time.Time{}
}

func (f *flow) failureCause() (webhook, message string) {
	if f.refusal == nil {
		return "", hangMessage
	}
	return f.refusal.webhook, f.refusal.text
}

// podFailed counts a failure against the task's flow, and asks for a pause once enough different pods have failed.
func (b *Binder) podFailed(t *Task) {
	f := t.flow
	if len(f.failed) < failuresToPause && !slices.Contains(f.failed, t.pod.UID) {
		f.failed = append(f.failed, t.pod.UID)
	}
	if len(f.failed) < failuresToPause {
		return
	}
	b.markStuck(f)
	// Refused conditions, Events and evictions do not show that the namespace's own pods cannot be bound.
	if f.lane == laneBindings && !f.evictions {
		webhook, message := f.failureCause()
		b.toLog = append(b.toLog, &eventlog.Pause{Namespace: f.namespace, Webhook: webhook, Message: message})
	}
}

func (b *Binder) markStuck(f *flow) {
	if f.stuck {
		return
	}
	f.stuck = true
	for _, t := range f.ready {
		b.leaveWindowForGood(t)
	}
	b.updateLanes(f)
}

// Lift forgets the failures that paused a namespace.
func (b *Binder) Lift(namespace string) {
	if f := b.flows[flowKey{lane: laneBindings, namespace: namespace}]; f != nil {
		f.forgetFailures()
		b.updateLanes(f)
	}
	for pod, t := range b.conditions {
		if pod.Namespace == namespace && t.condition.ofPause {
			b.cancelCondition(pod)
		}
	}
}

func (b *Binder) hungTooLong(t *Task) {
	// A plugin may take its time by design, and a flow that has had a success since is not at fault.
	if t.inPlugin.Load() || !t.flow.stuck {
		return
	}
	b.podFailed(t)
	if t.lane == laneBindings && len(t.flow.failed) >= failuresToPause {
		b.dropUnsent(t.flow)
	}
}

// dropUnsent ends the orders that wait behind requests which hang. Each would hold its room for many times the webhook's timeout.
func (b *Binder) dropUnsent(f *flow) {
	var kept heap.Heap[*Task]
	var dropped []*Task
	for _, t := range f.ready {
		if t.droppable() {
			dropped = append(dropped, t)
		} else {
			kept.Push(t)
		}
	}
	f.ready = kept
	b.updateLanes(f)
	webhook, message := f.failureCause()
	for _, t := range dropped {
		t.failure = "not sent, because of earlier writes in the namespace " + f.namespace + ": " + message
		t.webhook = webhook
		t.finish(eventlog.ResultFailed)
		b.toLog = append(b.toLog, t.last.outcome)
		b.close(t)
	}
}

// droppable reports whether a task that is not running can end with nothing to fence or undo.
func (t *Task) droppable() bool {
	if t.binds() {
		return !t.order.Inherited && t.calls.Load() == 0 && !t.claims.begun
	}
	return t.isOrder()
}

// reportObstacle says why a binding has no outcome yet. It does so once, and again if another webhook is to blame.
func (b *Binder) reportObstacle(t *Task) {
	progress := &eventlog.Progress{Decision: t.order.Seq, Pod: t.pod, Step: eventlog.StepBlocked, Error: t.last.err.Error()}
	if t.last.refusal != nil {
		progress.Webhook = t.last.refusal.webhook
		progress.Error = t.last.refusal.text
	}
	if t.obstacle != nil && (progress.Webhook == "" || progress.Webhook == t.obstacle.Webhook) {
		return
	}
	t.obstacle = progress
	b.toLog = append(b.toLog, progress)
	message := "the binding to " + t.order.Node + " is held up: " + progress.Error
	t.addObstacleEvent(message)
	// Any other binding tells the pod with its fence.
	if t.binding.unfenceable && bindable(t.seen) {
		patch := pendingPatch(t.seen, t.now, corev1.PodReasonSchedulerError, message, "")
		t.last.condition = &conditionWrite{pod: t.pod, patch: patch}
	}
}
