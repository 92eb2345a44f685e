package simulate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// CarryOut plays the binder, the API server and the volume controllers for an
// open decision. Every write succeeds at once, and a victim leaves without delay.
func (s *Scratch) CarryOut(seq uint64) {
	open := s.state.Open(seq)
	if s.err != nil || open == nil || open.Result != 0 {
		return
	}
	outcome := &eventlog.Outcome{Decision: seq, Pod: open.Pod.Key, Result: eventlog.ResultDone}
	pod := s.state.PodOf(open.Pod)
	stillUnbound := pod != nil && pod.Value.Spec.NodeName == ""
	if open.Withdrawn || !stillUnbound {
		outcome.Result = eventlog.ResultMoot
		s.Emit(outcome)
		return
	}
	for _, choice := range open.Volumes {
		s.bindVolume(choice, open.Node)
	}
	s.writeClaims(open)
	for _, victim := range open.Evicted() {
		outcome.Written = append(outcome.Written, eventlog.Write{Kind: eventlog.KindPod, Key: victim.Key})
	}
	s.Emit(outcome)
	if open.Action == eventlog.ActionBind {
		s.bindPod(pod, open)
	}
	for _, victim := range open.Evicted() {
		s.Remove(victim)
	}
	for _, victim := range open.Requeued {
		s.finishRequeuing(victim.Key)
	}
}

// finishRequeuing gives up the binding of a victim that is not deleted, which leaves the pod pending.
func (s *Scratch) finishRequeuing(key eventlog.Key) {
	if pod := s.state.Pod(key); pod != nil && pod.Requeuing() && pod.Placement != nil {
		s.CarryOut(pod.Placement.Seq)
	}
}

// Complete is CarryOut that also takes a binding which succeeded, but whose writes have not been observed yet.
func (s *Scratch) Complete(open *projector.Open) {
	if open.Result == 0 {
		s.CarryOut(open.Seq)
		return
	}
	if open.Result != eventlog.ResultDone || open.Action != eventlog.ActionBind {
		return
	}
	s.writeClaims(open)
	if pod := s.state.Pod(open.Pod.Key); pod != nil && pod.Placement == open {
		s.bindPod(pod, open)
	}
}

var scheduled = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}

// bindPod does not trim the pod, because it came from the state.
func (s *Scratch) bindPod(pod *projector.Pod, open *projector.Open) {
	status := pod.Value.Status
	status.Conditions = scheduled
	status.ExtendedResourceClaimStatus = open.Extended.PodStatus()
	object, err := pod.AppendBound(s.boundPod[:0], open.Node, &status)
	s.Fail(err)
	if s.Sink == nil {
		s.boundPod = object // Only a Sink might keep the bytes.
	} else {
		s.boundPod = nil
	}
	s.PutRecord(trim.Record{Kind: eventlog.KindPod, Ref: pod.Ref, Object: object})
}

// Remove deletes a pod, if it exists, and frees the devices that only it used.
func (s *Scratch) Remove(victim eventlog.Ref) {
	pod := s.state.PodOf(victim)
	if pod == nil {
		return
	}
	s.Delete(eventlog.KindPod, victim.Key)
	s.removeExtendedClaim(pod)
	for _, stated := range pod.Value.Spec.ResourceClaims {
		name := stated.ResourceClaimName
		for _, status := range pod.Value.Status.ResourceClaimStatuses {
			if status.Name == stated.Name {
				name = status.ResourceClaimName
			}
		}
		if name != nil {
			s.releaseClaim(eventlog.Key{Namespace: victim.Namespace, Name: *name}, victim)
		}
	}
}

func (s *Scratch) releaseClaim(key eventlog.Key, pod eventlog.Ref) {
	claim := projector.As[*resourcev1.ResourceClaim](s.state.Get(eventlog.KindResourceClaim, key)).DeepCopy()
	if claim == nil {
		return
	}
	isPod := func(consumer resourcev1.ResourceClaimConsumerReference) bool { return consumer.UID == pod.UID }
	claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, isPod)
	if len(claim.Status.ReservedFor) == 0 {
		claim.Status.Allocation = nil
	}
	s.Put(claim)
}

func (s *Scratch) writeClaims(open *projector.Open) {
	s.writeExtendedClaim(open)
	for _, choice := range open.Claims {
		s.writeClaim(choice, open)
	}
}

// writeClaim reserves a ResourceClaim for a pod that is bound. Any other decision names a claim in order to free it.
func (s *Scratch) writeClaim(choice eventlog.ClaimChoice, open *projector.Open) {
	claim := projector.As[*resourcev1.ResourceClaim](s.state.Get(eventlog.KindResourceClaim, choice.Claim.Key)).DeepCopy()
	if claim == nil {
		return
	}
	if open.Action != eventlog.ActionBind {
		claim.Status = resourcev1.ResourceClaimStatus{}
		s.Put(claim)
		return
	}
	if len(choice.Allocation) > 0 {
		claim.Status.Allocation = &resourcev1.AllocationResult{}
		s.Fail(claim.Status.Allocation.Unmarshal(choice.Allocation))
	}
	consumer := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: open.Pod.Name, UID: open.Pod.UID}
	if !slices.Contains(claim.Status.ReservedFor, consumer) {
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer)
	}
	s.Put(claim)
}

func (s *Scratch) bindVolume(choice eventlog.VolumeChoice, node string) {
	claim := projector.As[*corev1.PersistentVolumeClaim](s.state.Get(eventlog.KindPersistentVolumeClaim, choice.Claim.Key)).DeepCopy()
	if claim == nil {
		return
	}
	pv := projector.Find[*corev1.PersistentVolume](s.state, eventlog.KindPersistentVolume, "", choice.Volume).DeepCopy()
	if pv == nil {
		pv = s.provision(claim, node)
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, node)
	}
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	pv.Status.Phase = corev1.VolumeBound
	claim.Spec.VolumeName = pv.Name
	claim.Status.Phase = corev1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	s.Put(pv)
	s.Put(claim)
}

// provision makes a volume that the node's zone can reach. If the node has no zone, only the node can reach it.
func (s *Scratch) provision(claim *corev1.PersistentVolumeClaim, nodeName string) *corev1.PersistentVolume {
	class := projector.Find[*storagev1.StorageClass](s.state, eventlog.KindStorageClass, "", volume.GetPersistentVolumeClaimClass(claim))
	pv := manifest.ProvisionedVolume(claim, class)
	node := s.state.Node(nodeName)
	for _, label := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		if node != nil && node.Labels[label] != "" {
			pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[label]}}},
			}}}}
			break
		}
	}
	return pv
}
