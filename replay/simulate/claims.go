package simulate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// HasOwnClaims reports whether claims are made for a pod alone, from templates, and go with it.
func HasOwnClaims(pod *corev1.Pod) bool {
	return len(pod.Status.ResourceClaimStatuses) > 0 || slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
}

// copyOwnClaims gives a new pod unbound and unallocated copies of another pod's own claims.
func (m *Model) copyOwnClaims(from, to *corev1.Pod) {
	m.copyEphemeralClaims(from, to)
	for _, status := range from.Status.ResourceClaimStatuses {
		old := projector.Find[*resourcev1.ResourceClaim](m.state, eventlog.KindResourceClaim, from.Namespace, ptr.Deref(status.ResourceClaimName, ""))
		if old != nil && metav1.IsControlledBy(old, from) {
			claim := &resourcev1.ResourceClaim{ObjectMeta: m.ownClaimMeta(&old.ObjectMeta, to), Spec: old.Spec}
			claim.Name = m.newName(eventlog.KindResourceClaim, to.Namespace, to.Name+"-"+status.Name, claim.UID)
			m.putTrimmed(eventlog.KindResourceClaim, claim)
			status.ResourceClaimName = &claim.Name
		}
		to.Status.ResourceClaimStatuses = append(to.Status.ResourceClaimStatuses, status)
	}
}

func (m *Model) copyEphemeralClaims(from, to *corev1.Pod) {
	for i := range to.Spec.Volumes {
		v := &to.Spec.Volumes[i]
		if v.Ephemeral == nil {
			continue
		}
		old := m.volumeClaim(from.Namespace, ephemeral.VolumeClaimName(from, v))
		if old != nil {
			meta := m.ownClaimMeta(&old.ObjectMeta, to)
			meta.Name = ephemeral.VolumeClaimName(to, v)
			m.copyVolumeClaim(old, meta)
		}
	}
}

func (m *Model) volumeClaim(namespace, name string) *corev1.PersistentVolumeClaim {
	return projector.Find[*corev1.PersistentVolumeClaim](m.state, eventlog.KindPersistentVolumeClaim, namespace, name)
}

func (m *Model) copyVolumeClaim(old *corev1.PersistentVolumeClaim, meta metav1.ObjectMeta) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: old.Spec}
	claim.Spec.VolumeName = ""
	claim.Status.Phase = corev1.ClaimPending
	m.putTrimmed(eventlog.KindPersistentVolumeClaim, claim)
	class := projector.Find[*storagev1.StorageClass](m.state, eventlog.KindStorageClass, "", volume.GetPersistentVolumeClaimClass(claim))
	waitsForPod := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	if !waitsForPod && old.Spec.VolumeName != "" { // Whatever gave the old claim a volume gives this one another.
		m.assumed.Insert(assumeProvisioned)
		m.bindVolume(eventlog.VolumeChoice{Claim: eventlog.RefOf(claim)}, "")
	}
}

// ownClaimMeta leaves the name to the caller.
func (m *Model) ownClaimMeta(old *metav1.ObjectMeta, pod *corev1.Pod) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       pod.Namespace,
		UID:             m.newUID(old.UID),
		Labels:          old.Labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind(kindPod))},
	}
}

// deleteOwnClaims does what the garbage collector does once a pod is gone.
func (m *Model) deleteOwnClaims(pod *corev1.Pod) {
	deleteIfOwn := func(kind eventlog.Kind, name string) {
		key := eventlog.Key{Namespace: pod.Namespace, Name: name}
		claim := m.state.Get(kind, key)
		if claim != nil && metav1.IsControlledBy(claim.Value(), pod) {
			m.Delete(kind, key)
		}
	}
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if v.Ephemeral != nil {
			deleteIfOwn(eventlog.KindPersistentVolumeClaim, ephemeral.VolumeClaimName(pod, v))
		}
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		deleteIfOwn(eventlog.KindResourceClaim, ptr.Deref(status.ResourceClaimName, ""))
	}
}
