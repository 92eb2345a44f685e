package storage

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// ClaimName returns the claim behind a persistentVolumeClaim or ephemeral volume, or "".
func ClaimName(pod *cluster.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod.Value, volume)
	default:
		return ""
	}
}

// Claims yields the name of each claim of a pod with the volume that names it, in the order of the spec.
func Claims(pod *cluster.Pod) iter.Seq2[string, *corev1.Volume] {
	return func(yield func(string, *corev1.Volume) bool) {
		for i := range pod.Value.Spec.Volumes {
			volume := &pod.Value.Spec.Volumes[i]
			name := ClaimName(pod, volume)
			if name != "" && !yield(name, volume) {
				return
			}
		}
	}
}

// Uses reports whether a claim is one of the pod's.
func Uses(pod *cluster.Pod, claim eventlog.Key) bool {
	if claim.Namespace != pod.Namespace {
		return false
	}
	for name := range Claims(pod) {
		if name == claim.Name {
			return true
		}
	}
	return false
}

// HasClaim reports whether one of the pod's claims exists and matches.
func HasClaim(c *cluster.Cluster, pod *cluster.Pod, matches func(*corev1.PersistentVolumeClaim) bool) bool {
	for name := range Claims(pod) {
		if claim := Claim(c, pod.Namespace, name); claim != nil && matches(claim) {
			return true
		}
	}
	return false
}

// Claim returns a PersistentVolumeClaim, or nil.
func Claim(c *cluster.Cluster, namespace, name string) *corev1.PersistentVolumeClaim {
	return projector.Find[*corev1.PersistentVolumeClaim](c.State, eventlog.KindPersistentVolumeClaim, namespace, name)
}

// Volume returns a PersistentVolume, or nil.
func Volume(c *cluster.Cluster, name string) *corev1.PersistentVolume {
	return projector.Find[*corev1.PersistentVolume](c.State, eventlog.KindPersistentVolume, "", name)
}

// ClassName returns the name of a claim's StorageClass, or "".
func ClassName(claim *corev1.PersistentVolumeClaim) string {
	return volumehelpers.GetPersistentVolumeClaimClass(claim)
}

// Class returns a claim's StorageClass, or nil.
func Class(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return projector.Find[*storagev1.StorageClass](c.State, eventlog.KindStorageClass, "", ClassName(claim))
}

// CSINode returns what the CSI drivers say of a node, or nil.
func CSINode(c *cluster.Cluster, node string) *storagev1.CSINode {
	return projector.Find[*storagev1.CSINode](c.State, eventlog.KindCSINode, "", node)
}

// DelaysBinding reports whether the claims of a class, which may be nil, wait for their first consumer.
func DelaysBinding(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// NotFound is how kube-scheduler's caches word a missing object.
func NotFound(resource, name string) string { return fmt.Sprintf("%s %q not found", resource, name) }
