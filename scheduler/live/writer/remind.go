package writer

import (
	"time"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// remindEvery is under half of the hour for which an API server keeps Events, so a pod never has none.
const remindEvery = 25 * time.Minute

// remind sends another Event for each pod that has long been pending for the same reason. It logs nothing.
func (w *Writer) remind(now time.Time) {
	if now.Before(w.nextReminder) {
		return
	}
	w.nextReminder = now.Add(remindEvery)
	if waiting := w.core.Pending(); waiting.Unschedulable+waiting.Backoff+waiting.Active == 0 {
		return
	}
	stale := w.state.PodsWhere(func(pod *projector.Pod) bool {
		return pod.Last.Message != "" && now.Sub(pod.Last.Time) >= remindEvery && w.core.Readiness(pod.Key) != scheduler.NotReady
	})
	for _, pod := range stale {
		w.notifyAfterAck(binder.StillPending(pod.Ref, pod.Value.Spec.SchedulerName, pod.Last.Seq, pod.Last.Message))
	}
}
