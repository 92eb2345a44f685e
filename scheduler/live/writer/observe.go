package writer

import (
	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
)

// Observe logs what a view or a delta changes. It returns false for a view that is older than the log, which a newer
// one must follow.
func (w *Writer) Observe(item recorder.Item) bool {
	view := item.View
	if view == nil {
		w.reconciler.Observe(item.Record)
		return true
	}
	accepted := w.reconciler.Reconcile(*view)
	if !accepted {
		return false
	}
	if view.Restored && view.Kind == eventlog.KindPod {
		w.denyVersions()
	}
	earlier := w.views[view.Kind]
	w.views[view.Kind] = nil
	if !view.Absent {
		restored := view.Restored || earlier != nil && earlier.Restored
		w.views[view.Kind] = &eventlog.SyncedKind{Kind: view.Kind, Version: view.Version, Restored: restored}
	}
	if w.state.Synced() || len(w.views) == len(w.options.Kinds) {
		w.logSynced()
	}
	return true
}

// logSynced names the kinds that were reconciled since the last Synced. The first one of an Epoch starts the deciding.
func (w *Writer) logSynced() {
	first := !w.state.Synced()
	synced := &eventlog.Synced{}
	for kind := range eventlog.Kinds() {
		if view := w.views[kind]; view != nil {
			synced.Kinds = append(synced.Kinds, *view)
		}
	}
	clear(w.views)
	w.emit(synced)
	w.next.urgent = true
	if first && w.scheduling() {
		w.resumeOpenDecisions()
		w.logSetAside()
	}
}

// observed logs each difference that the reconciler finds.
func (w *Writer) observed(o *eventlog.Observed) {
	if w.state.Mode() == eventlog.ModeShadow {
		w.judge(o)
	}
	if o.Kind != eventlog.KindPod || w.awaitsVolumes(o.Key) {
		w.volumesChanged = true
	}
	w.emit(o)
	if o.Kind == eventlog.KindPod && o.Op != eventlog.OpDeleted && w.scheduling() {
		w.reportIfPaused(w.state.Pod(o.Key))
	}
}

// judge logs a Verdict just before another scheduler's binding. One that is
// found by the reconcile after an Epoch gets none: the state before it is not known.
func (w *Writer) judge(o *eventlog.Observed) {
	podChanged := o.Kind == eventlog.KindPod && o.Op == eventlog.OpChanged
	if !podChanged || !w.state.Synced() || w.err != nil || !w.state.Pod(o.Key).Pending() {
		return
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(o.Object); err != nil || pod.Spec.NodeName == "" {
		return // the fold reports what does not decode
	}
	verdict, err := w.core.Judge(o.Key, pod.Spec.NodeName)
	if err != nil {
		w.err = errors.Wrap(err, "judging a binding")
		return
	}
	w.emit(verdict)
}
