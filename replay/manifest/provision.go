package manifest

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// ProvisionedVolume returns the volume that a class's provisioner would make for a claim, not yet bound to it.
// Every node that the class allows can reach it. class may be nil.
func ProvisionedVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), UID: "pv-" + claim.UID},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:         claim.Spec.Resources.Requests,
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			StorageClassName: volume.GetPersistentVolumeClaimClass(claim),
		},
	}
	if class == nil {
		return pv
	}
	metav1.SetMetaDataAnnotation(&pv.ObjectMeta, volume.AnnDynamicallyProvisioned, class.Provisioner)
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: pv.Name}
	if len(class.AllowedTopologies) > 0 {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesIn(class.AllowedTopologies)}
	}
	return pv
}

func nodesIn(topologies []corev1.TopologySelectorTerm) *corev1.NodeSelector {
	selector := &corev1.NodeSelector{}
	for _, topology := range topologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			requirement := corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values}
			term.MatchExpressions = append(term.MatchExpressions, requirement)
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}

// provisions reports whether a class makes a volume for a claim. No provisioner takes a claim that selects or names a volume.
func provisions(class *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim) bool {
	hasProvisioner := class != nil && class.Provisioner != "" && class.Provisioner != volume.NotSupportedProvisioner
	return hasProvisioner && claim.Spec.Selector == nil && claim.Spec.VolumeName == ""
}
