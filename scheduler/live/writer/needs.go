package writer

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// meetNeeds logs what orders need before they go on, and lets them go on after the ack.
func (w *Writer) meetNeeds() {
	needs := append(w.needs, w.binder.TakeNeeds()...)
	w.needs = nil
	for _, need := range needs {
		if need.Gang {
			w.park(need)
			continue
		}
		// A withdrawn binding is about to be given up. It must not be allowed to go by UID, or the next leader would send
		// it. Nor should a preemptor wait for a version that is of no use.
		if open := w.state.Open(need.Order.Seq); open != nil && open.Withdrawn {
			w.confirm(binder.Need{Order: need.Order})
			continue
		}
		if need.Version == 0 {
			w.confirm(need)
			continue
		}
		pod := w.state.Pod(need.Order.Pod.Key)
		switch {
		case !stillApplies(need.Order, pod):
			w.binder.Deny(need)
		case pod.Version < need.Version:
			w.needs = append(w.needs, need) // the watch has yet to bring it
		case need.Order.Action != eventlog.ActionBind, sameForScheduling(need.Order.Subject, pod.Value):
			w.confirm(need)
		default:
			w.binder.Deny(need)
		}
	}
}

// stillApplies reports whether the state has a use for an order. The pod is the one with the order's name, or nil.
func stillApplies(order *binder.Order, pod *projector.Pod) bool {
	switch {
	case pod == nil:
		return false
	case order.Action == eventlog.ActionBind:
		return pod.Placement != nil && pod.Placement.Seq == order.Seq
	default:
		return pod.UID == order.Pod.UID && pod.Value.Spec.NodeName == ""
	}
}

func (w *Writer) confirm(need binder.Need) {
	if need.Step != 0 {
		w.emit(&eventlog.Progress{Decision: need.Order.Seq, Pod: need.Order.Pod, Step: need.Step})
	}
	w.afterAck(func(*Append) { w.binder.Confirm(need) })
}

// denyVersions ends the waits for versions that a restore of etcd may have taken back, so that no watch would bring them.
func (w *Writer) denyVersions() {
	for _, need := range w.needs {
		w.binder.Deny(need)
	}
	w.needs = nil
}

// sameForScheduling reports whether two trimmed versions of a pod differ in nothing that a decision reads.
// Conditions and the nominated node do not count: Berth writes them itself.
func sameForScheduling(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) &&
		maps.Equal(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences) &&
		equality.Semantic.DeepEqual(&a.Spec, &b.Spec) &&
		equality.Semantic.DeepEqual(a.Status.ResourceClaimStatuses, b.Status.ResourceClaimStatuses)
}
