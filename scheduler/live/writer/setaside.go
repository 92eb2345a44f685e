package writer

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// logSetAside logs the pods whose attempts ended earlier terms. It runs before any decision, but after Synced, because
// such a term may have ended before the pod itself was in the log.
func (w *Writer) logSetAside() {
	for _, setAside := range w.options.SetAside {
		pod := w.state.PodOf(setAside.Pod)
		if pod == nil || !pod.Pending() || w.state.SetAside(pod.Key) != nil {
			continue
		}
		w.emit(&setAside)
		for _, replica := range w.pendingReplicas(pod) {
			w.emit(&eventlog.SetAside{Pod: replica.Ref, Reason: "its replica " + pod.Name + " was set aside: " + setAside.Reason})
		}
	}
}

// pendingReplicas returns the other pending pods with the same controller and spec. Each would end a term of its own.
func (w *Writer) pendingReplicas(of *projector.Pod) []*projector.Pod {
	controller := metav1.GetControllerOfNoCopy(of.Value)
	if controller == nil {
		return nil
	}
	return w.state.PodsWhere(func(pod *projector.Pod) bool {
		if pod.Spec != of.Spec || pod.Namespace != of.Namespace || !pod.Pending() || w.state.SetAside(pod.Key) != nil {
			return false
		}
		other := metav1.GetControllerOfNoCopy(pod.Value)
		return other != nil && other.UID == controller.UID
	})
}
