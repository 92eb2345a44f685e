package manifest

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// ClaimNames are the names that one of a StatefulSet's claim templates gives to the claims of two pods.
type ClaimNames struct{ Sibling, Own string }

// OrdinalLike returns a copy of a StatefulSet's pod with the name, labels and claim names of another ordinal.
// It stands in for the set's templates, which are not recorded. The caller makes the claims.
func OrdinalLike(sibling *corev1.Pod, set, ordinal string) (*corev1.Pod, []ClaimNames) {
	pod := *sibling
	pod.Name = set + "-" + ordinal
	pod.Labels = maps.Clone(sibling.Labels)
	for label, value := range map[string]string{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: ordinal} {
		if _, has := pod.Labels[label]; has {
			pod.Labels[label] = value
		}
	}
	var claims []ClaimNames
	pod.Spec.Volumes = slices.Clone(sibling.Spec.Volumes)
	for i, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		template, fromTemplate := strings.CutSuffix(volume.PersistentVolumeClaim.ClaimName, "-"+sibling.Name)
		if fromTemplate {
			names := ClaimNames{Sibling: volume.PersistentVolumeClaim.ClaimName, Own: template + "-" + pod.Name}
			pod.Spec.Volumes[i].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: names.Own}
			claims = append(claims, names)
		}
	}
	return &pod, claims
}
