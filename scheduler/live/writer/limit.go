package writer

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// Limited returns the number of held-back pods and other objects of each namespace that has written all that it may.
func (w *Writer) Limited() map[string]int { return w.limiter.Limited() }

func (o *Options) namespaceLimit() int64 {
	if o.NamespaceLimit == nil {
		return recorder.DefaultLimit(0)
	}
	return o.NamespaceLimit()
}

// payer returns the namespace that an event counts against, if it does. It reads the state after the event.
func (w *Writer) payer(body eventlog.Body) (namespace string, counts bool) {
	switch body := body.(type) {
	case *eventlog.Observed:
		if w.state.Synced() {
			return body.Namespace, recorder.Limits(body.Kind, body.Key)
		}
		// What runs already when a leader starts is nobody's doing, and must all be known before the first decision.
		pod := w.state.Pod(body.Key)
		return body.Namespace, body.Kind == eventlog.KindPod && pod != nil && pod.Value.Spec.NodeName == ""
	case *eventlog.Answer:
		return body.Pod.Namespace, true
	case *eventlog.Deferral:
		return body.Pod.Namespace, true
	case *eventlog.Decision:
		return body.Pod.Namespace, true
	case *eventlog.GroupDecision:
		return body.Group.Namespace, true
	case *eventlog.Outcome:
		return body.Pod.Namespace, true
	default:
		return "", false
	}
}

// charge counts the event that was just added to the next frame.
func (w *Writer) charge(body eventlog.Body, size int) {
	namespace, counts := w.payer(body)
	// What an overdrawn namespace still writes cannot be held back. To count it would only put off its recovery.
	if !counts || w.limiter.Overdrawn(namespace) {
		return
	}
	if w.next.charges == nil {
		w.next.charges = map[string]int64{}
	}
	w.next.charges[namespace] += int64(size)
	w.limiter.Charge(namespace, int64(size))
}

// settle shares the size of the stored frames out by each namespace's part in them, so that like pods, which compress well, cost little.
func (w *Writer) settle(a *Append) {
	var stored int64
	for i := range a.frames {
		stored += int64(len(a.frames[i].Data))
	}
	for namespace, charged := range a.charges {
		w.limiter.Settle(namespace, charged, charged*stored/int64(a.batch.Size()))
	}
	w.limiter.SetLimit(w.options.namespaceLimit())
}

// postpones reports whether a step must wait for its namespace's limit. A pod that got into the log always has one attempt.
func (w *Writer) postpones(step *scheduler.Step) bool {
	logs := step.Question != nil || (step.Decision != nil || step.Group != nil) && !step.Repeat
	if !logs || step.Attempts <= 1 {
		return false
	}
	pod := step.Pod
	group := w.core.GroupOf(pod.Key)
	if step.Group != nil {
		group = step.Group.Header.Group
	}
	if !group.IsZero() {
		pod = w.postponableMember(w.state.Group(group), step)
	}
	return pod.Name != "" && w.limiter.Postpones(recorder.HeldPod{Ref: pod, Scheduler: step.Profile})
}

// postponableMember returns the pod that stands for a gang before the limiter, or the zero Ref if the gang must not wait:
// a member has had no attempt yet, or the step may begin or end a hold, which concerns other namespaces.
func (w *Writer) postponableMember(group *projector.Group, step *scheduler.Step) (first eventlog.Ref) {
	if group.Holding() || step.Group != nil && step.Group.Header.MayHold {
		return eventlog.Ref{}
	}
	for member := range group.Members() {
		switch {
		case !member.Pending() || w.core.Readiness(member.Key) == scheduler.NotReady:
		case member.Last.Seq == 0:
			return eventlog.Ref{}
		case first.Name == "" || member.Name < first.Name:
			first = member.Ref
		}
	}
	return first
}

// release logs what was held back and now fits, and tells of the rest.
func (w *Writer) release() {
	reviewed := w.reconciler.Release(func() bool { return w.Full() || w.draining })
	if !reviewed || w.err != nil {
		return
	}
	if !w.draining {
		w.logOverdrafts()
	}
	limited := w.limiter.Limited()
	for namespace := range limited {
		if _, known := w.limited[namespace]; !known && w.options.Limiting != nil {
			w.options.Limiting(namespace, w.limiter.Limit())
		}
	}
	w.limited = limited
	if w.state.Mode() == eventlog.ModeLive {
		w.tellHeldBack()
	}
}

// logOverdrafts logs each that has begun or ended.
func (w *Writer) logOverdrafts() {
	logged := w.state.Overdrafts()
	current := w.limiter.Overdrafts()
	for _, namespace := range logged {
		if !slices.Contains(current, namespace) {
			w.emit(&eventlog.Overdraft{Namespace: namespace, Over: true})
		}
	}
	for _, namespace := range current {
		if !slices.Contains(logged, namespace) {
			w.emit(&eventlog.Overdraft{Namespace: namespace})
		}
	}
}

// tellHeldBack sends Events. A condition would not do: to write one makes yet another version of the pod.
func (w *Writer) tellHeldBack() {
	for _, pod := range w.limiter.Untold(remindEvery) {
		if w.core.Config().Profile(pod.Scheduler) == nil {
			continue
		}
		message := fmt.Sprintf("held back: this namespace has written all that it may to the scheduler's log (%s an hour); "+
			"the pod will be scheduled as the limit allows", resource.NewQuantity(w.limiter.Limit(), resource.BinarySI))
		w.notifyAfterAck(binder.StillPending(pod.Ref, pod.Scheduler, 0, message))
	}
}
