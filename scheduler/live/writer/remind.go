package writer

import (
	"slices"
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
	var stale []*projector.Pod
	for pod := range w.state.Pods() {
		if pod.Last.Message != "" && now.Sub(pod.Last.Time) >= remindEvery && w.core.Readiness(pod.Key) != scheduler.NotReady {
			stale = append(stale, pod)
		}
	}
	slices.SortFunc(stale, func(a, b *projector.Pod) int { return a.Compare(b.Key) })
	for _, pod := range stale {
		w.notifyAfterAck(binder.StillPending(pod.Ref, pod.Value.Spec.SchedulerName, pod.Last.Seq, pod.Last.Message))
	}
}
