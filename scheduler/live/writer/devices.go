package writer

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/bindingconditions"
)

// devicesSettled reports whether one of the claims that a binding waits for has become
// ready, has failed or is gone, at a later version than the binder has seen.
func (w *Writer) devicesSettled(awaited []eventlog.Ref, seen []eventlog.Write) bool {
	return slices.ContainsFunc(seen, func(last eventlog.Write) bool {
		if last.Kind != eventlog.KindResourceClaim || !slices.ContainsFunc(awaited, func(ref eventlog.Ref) bool { return ref.Key == last.Key }) {
			return false
		}
		object := w.state.Get(last.Kind, last.Key)
		if object == nil {
			// A claim that the binder has just created may be yet to come.
			return w.state.Highest(last.Kind) > last.Version
		}
		if object.Version <= last.Version {
			return false
		}
		claim := projector.As[*resourcev1.ResourceClaim](object)
		if claim.Status.Allocation == nil {
			return true
		}
		status := bindingconditions.Of(claim)
		return status.Ready() || status.Failure != nil
	})
}

// clockAffects reports whether a pod's decision may depend on the time of the last event, by way of the deadline
// of its devices. No Tick may then come between the attempt and the Decision, or verification would see another time.
func (w *Writer) clockAffects(key eventlog.Key) bool {
	return w.core.Behaviours().DRADeviceBindingConditions && len(w.state.Pod(key).Value.Spec.ResourceClaims) > 0
}
