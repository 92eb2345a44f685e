package writer

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// logForBinder logs what the binder has found out besides the outcomes of its tasks.
func (w *Writer) logForBinder() {
	for _, body := range w.binder.TakeToLog() {
		if pause, isPause := body.(*eventlog.Pause); isPause {
			w.pause(pause)
		} else {
			w.emit(body)
		}
	}
}

// pause logs a pause, unless the namespace has one that says as much.
func (w *Writer) pause(pause *eventlog.Pause) {
	if current := w.state.Paused(pause.Namespace); current != nil && (pause.Webhook == "" || pause.Webhook == current.Webhook) {
		return
	}
	w.emit(pause)
	w.reportPause(pause.Namespace)
}

func (w *Writer) lift(namespace string) {
	if w.state.Paused(namespace) == nil {
		return
	}
	w.emit(&eventlog.Pause{Namespace: namespace, Lifted: true})
	delete(w.heldPods, namespace)
	w.binder.Lift(namespace)
}

// liftIdlePauses lifts each pause that holds no pod. No successful binding would ever lift it, and its alert would go
// on for ever.
func (w *Writer) liftIdlePauses() {
	for _, pause := range w.state.Pauses() {
		if !w.pauseHoldsAPod(pause.Namespace) {
			w.lift(pause.Namespace)
		}
	}
}

// pauseHoldsAPod reports whether any pod of a namespace waits for a write. It is asked in every Step, so it remembers
// the pod that it found, and searches again only when that one no longer waits.
func (w *Writer) pauseHoldsAPod(namespace string) bool {
	if pod := w.state.Pod(w.heldPods[namespace]); pod != nil && w.awaitsWrite(pod) {
		return true
	}
	for pod := range w.state.Pods() {
		if pod.Namespace == namespace && w.awaitsWrite(pod) {
			w.heldPods[namespace] = pod.Key
			return true
		}
	}
	return false
}

// awaitsWrite is false for a pod that has a node, is not ready for one, or has been told that it fits nowhere.
func (w *Writer) awaitsWrite(pod *projector.Pod) bool {
	if pod.Placement != nil || w.state.Open(pod.Last.Seq) != nil {
		return true
	}
	return pod.Last.Seq == 0 && w.core.Readiness(pod.Key) != scheduler.NotReady
}

// reportPause tells the pods of a paused namespace what holds them. Their own turns may be many minutes away.
func (w *Writer) reportPause(namespace string) {
	held := w.state.PodsWhere(func(pod *projector.Pod) bool { return pod.Namespace == namespace && pod.Pending() })
	for _, pod := range held {
		w.reportIfPaused(pod)
	}
}

func (w *Writer) reportIfPaused(pod *projector.Pod) {
	pause := w.state.Paused(pod.Namespace)
	// While requests only hang there is nothing to name. A refusal follows, and renews the pause.
	if pause == nil || pause.Webhook == "" {
		return
	}
	hasSchedulerError := trim.ScheduledReason(pod.Value) == corev1.PodReasonSchedulerError
	if pod.Last.Seq != 0 || hasSchedulerError || w.core.Readiness(pod.Key) == scheduler.NotReady {
		return
	}
	message := "the pods of this namespace are tried one at a time, because writes for them keep failing: " + pause.Message
	// The fold may have replaced these by the time of the ack.
	value, version := pod.Value, pod.Version
	w.afterAck(func(*Append) {
		if w.state.Paused(value.Namespace) != nil {
			w.binder.ReportPaused(value, version, message, w.options.Now())
		}
	})
}
