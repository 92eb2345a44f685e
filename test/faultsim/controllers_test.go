package faultsim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// deletePod also plays the kubelet or the finalizer's owner, who take a while.
func (s *server) deletePod(pod *corev1.Pod) {
	switch {
	case pod.Spec.NodeName == "" && len(pod.Finalizers) == 0:
		s.remove(pod)
	case pod.DeletionTimestamp == nil:
		edit(s, pod, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(s.world.clock()).Rfc3339Copy()) })
		s.world.after(s.world.within(2*time.Second), func() { s.remove(find[*corev1.Pod](s, pod.Name)) })
	}
}

func (s *server) runControllers() {
	s.nudged = false
	for _, claim := range all[*corev1.PersistentVolumeClaim](s) {
		if claim.Spec.VolumeName == "" && claim.Annotations[volume.AnnSelectedNode] != "" && !s.provisionerIsSlow {
			s.provision(claim)
		}
	}
	for _, pv := range all[*corev1.PersistentVolume](s) {
		if pv.Spec.ClaimRef != nil {
			s.syncVolume(pv)
		}
	}
	for _, claim := range all[*resourcev1.ResourceClaim](s) {
		s.syncClaim(claim)
	}
}

// provision gives up now and then, which a provisioner says by removing the selected node.
func (s *server) provision(claim *corev1.PersistentVolumeClaim) {
	if s.world.strikes(0.3, "provisioners that give up") {
		edit(s, claim, func(claim *corev1.PersistentVolumeClaim) { delete(claim.Annotations, volume.AnnSelectedNode) })
		return
	}
	pv := localVolume("for-"+string(claim.UID), claim.Annotations[volume.AnnSelectedNode])
	pv.Spec.StorageClassName, pv.Spec.ClaimRef = "made", &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	s.create(pv)
}

// syncVolume is the PV controller, with a provisioner that wipes and offers again a local volume whose claim is gone.
func (s *server) syncVolume(pv *corev1.PersistentVolume) {
	switch claim := find[*corev1.PersistentVolumeClaim](s, pv.Spec.ClaimRef.Name); {
	case claim == nil || claim.UID != pv.Spec.ClaimRef.UID:
		if s.remove(pv); pv.Spec.StorageClassName == "local" {
			s.create(localVolume(pv.Name, nodeOf(pv)))
		}
	case claim.Spec.VolumeName == "":
		edit(s, pv, func(pv *corev1.PersistentVolume) { pv.Status.Phase = corev1.VolumeBound })
		edit(s, claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Spec.VolumeName, claim.Status.Phase = pv.Name, corev1.ClaimBound
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
		})
	case claim.Spec.VolumeName != pv.Name:
		edit(s, pv, func(pv *corev1.PersistentVolume) {
			pv.Spec.ClaimRef, pv.Annotations, pv.Status.Phase = nil, nil, corev1.VolumeAvailable
		})
	}
}

// syncClaim is the ResourceClaim controller: the last user to go takes the devices with it.
func (s *server) syncClaim(claim *resourcev1.ResourceClaim) {
	gone := func(user resourcev1.ResourceClaimConsumerReference) bool {
		pod := find[*corev1.Pod](s, user.Name)
		return pod == nil || pod.UID != user.UID
	}
	if !slices.ContainsFunc(claim.Status.ReservedFor, gone) {
		return
	}
	edit(s, claim, func(claim *resourcev1.ResourceClaim) {
		if claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, gone); len(claim.Status.ReservedFor) == 0 {
			claim.Status, claim.Finalizers = resourcev1.ResourceClaimStatus{}, nil
		}
	})
}
