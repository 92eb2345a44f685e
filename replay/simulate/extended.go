package simulate

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// writeExtendedClaim creates the claim for a binding's extended resources, unless that has been done. For any other
// decision it deletes the claim that was left over.
func (s *Scratch) writeExtendedClaim(open *projector.Open) {
	if open.Extended == nil {
		return
	}
	key := eventlog.Key{Namespace: open.Pod.Namespace, Name: open.Extended.Name}
	if open.Action != eventlog.ActionBind {
		s.Delete(eventlog.KindResourceClaim, key)
	} else if s.state.Get(eventlog.KindResourceClaim, key) == nil {
		claim := open.Extended.Object(open.Pod)
		claim.UID = types.UID("claim-" + claim.Name)
		s.Put(claim)
	}
}

// removeExtendedClaim does what the garbage collector does once the claim's pod is gone.
func (s *Scratch) removeExtendedClaim(pod *projector.Pod) {
	if status := pod.Value.Status.ExtendedResourceClaimStatus; status != nil {
		s.Delete(eventlog.KindResourceClaim, eventlog.Key{Namespace: pod.Namespace, Name: status.ResourceClaimName})
	}
}
