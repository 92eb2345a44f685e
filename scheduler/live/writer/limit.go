package writer

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Limited returns the number of held-back pods of each namespace that has written all that it may.
func (w *Writer) Limited() map[string]int { return w.limiter.Limited() }

func (o *Options) namespaceLimit() int64 {
	if o.NamespaceLimit == nil {
		return recorder.DefaultLimit(0)
	}
	return o.NamespaceLimit()
}

// payer returns the namespace that an event counts against, if it does. It reads the state after the event.
// What concerns a pod with a node is never limited, since its room must be tracked, and so is not counted.
func (w *Writer) payer(body eventlog.Body) (namespace string, counts bool) {
	switch body := body.(type) {
	case *eventlog.Observed:
		if body.Kind != eventlog.KindPod {
			return "", false
		}
		if pod := w.state.Pod(body.Key); pod != nil {
			return body.Namespace, pod.Value.Spec.NodeName == ""
		}
		deleted := projector.As[*corev1.Pod](w.state.Touched()[0].Old)
		return body.Namespace, deleted.Spec.NodeName == ""
	case *eventlog.Answer:
		return body.Pod.Namespace, true
	case *eventlog.Decision:
		return body.Pod.Namespace, true
	case *eventlog.Outcome:
		return body.Pod.Namespace, true
	default:
		return "", false
	}
}

// charge counts the event that was just added to the next frame.
func (w *Writer) charge(body eventlog.Body, size int) {
	namespace, counts := w.payer(body)
	if !counts {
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
	logs := step.Question != nil || step.Decision != nil && !step.Repeat
	return logs && step.Attempts > 1 && w.limiter.Postpones(recorder.HeldPod{Ref: step.Pod, Scheduler: step.Profile})
}

// release logs what was held back and now fits, and tells of the rest.
func (w *Writer) release() {
	reviewed := w.reconciler.Release(func() bool { return w.Full() || w.draining })
	if !reviewed || w.err != nil {
		return
	}
	limited := w.limiter.Limited()
	for namespace := range limited {
		if _, known := w.limited[namespace]; !known && w.options.Limiting != nil {
			w.options.Limiting(namespace, w.limiter.Limit())
		}
	}
	w.limited = limited
	if w.options.Epoch.Mode == eventlog.ModeLive {
		w.tellHeldBack()
	}
}

// tellHeldBack sends Events. A condition would not do: to write one makes yet another version of the pod.
func (w *Writer) tellHeldBack() {
	for _, pod := range w.limiter.Untold(remindEvery) {
		if !slices.ContainsFunc(w.core.Config().Profiles, func(p config.Profile) bool { return p.Name == pod.Scheduler }) {
			continue
		}
		message := fmt.Sprintf("held back: the unbound pods of this namespace have written all that they may to the scheduler's log (%s an hour); "+
			"the pod will be scheduled as the limit allows", resource.NewQuantity(w.limiter.Limit(), resource.BinarySI))
		notice := binder.StillPending(pod.Ref, pod.Scheduler, 0, message)
		w.afterAck(func(*Append) { w.binder.Notify(notice, w.options.Now()) })
	}
}
