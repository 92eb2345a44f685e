package writer

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// logSetAside logs the pods whose attempts ended earlier terms. It runs before any decision, but after Synced, because
// such a term may have ended before the pod itself was in the log.
func (w *Writer) logSetAside() {
	for _, setAside := range w.options.SetAside {
		pod := w.state.Pod(setAside.Pod.Key)
		if pod == nil || pod.UID != setAside.Pod.UID || !pod.Pending() || w.state.SetAside(pod.Key) != nil {
			continue
		}
		w.emit(&setAside)
		for _, replica := range w.pendingReplicas(pod) {
			w.emit(&eventlog.SetAside{Pod: replica.Ref, Reason: "its replica " + pod.Name + " was set aside: " + setAside.Reason})
		}
	}
}

// pendingReplicas returns the other pending pods with the same controller and spec. Each would end a term of its own.
func (w *Writer) pendingReplicas(of *projector.Pod) (replicas []*projector.Pod) {
	controller := metav1.GetControllerOfNoCopy(of.Value)
	if controller == nil {
		return nil
	}
	for pod := range w.state.Pods() {
		if pod.Spec != of.Spec || pod.Namespace != of.Namespace || !pod.Pending() || w.state.SetAside(pod.Key) != nil {
			continue
		}
		if other := metav1.GetControllerOfNoCopy(pod.Value); other != nil && other.UID == controller.UID {
			replicas = append(replicas, pod)
		}
	}
	slices.SortFunc(replicas, func(a, b *projector.Pod) int { return a.Compare(b.Key) })
	return replicas
}
