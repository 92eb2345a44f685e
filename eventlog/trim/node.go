package trim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nodeConditions are those that a rule reads, in the order in which they are kept.
var nodeConditions = [...]corev1.NodeConditionType{
	corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable,
}

func trimNode(node *corev1.Node, meta metav1.ObjectMeta) *corev1.Node {
	kept := &corev1.Node{
		ObjectMeta: meta,
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, PodPreemptionPolicy: node.Spec.PodPreemptionPolicy},
		Status: corev1.NodeStatus{
			Allocatable:      node.Status.Allocatable,
			Images:           sortedImages(node.Status.Images),
			DeclaredFeatures: node.Status.DeclaredFeatures,
		},
	}
	for _, taint := range node.Spec.Taints {
		kept.Spec.Taints = append(kept.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	for _, wanted := range nodeConditions {
		for _, c := range node.Status.Conditions {
			if c.Type == wanted {
				kept.Status.Conditions = append(kept.Status.Conditions, corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
			}
		}
	}
	return kept
}

// sortedImages gives one order, because a kubelet reports the same images in many.
func sortedImages(images []corev1.ContainerImage) []corev1.ContainerImage {
	sorted := make([]corev1.ContainerImage, len(images))
	for i, image := range images {
		names := image.Names
		if !slices.IsSorted(names) {
			names = slices.Clone(names)
			slices.Sort(names)
		}
		sorted[i] = corev1.ContainerImage{Names: names, SizeBytes: image.SizeBytes}
	}
	slices.SortFunc(sorted, func(a, b corev1.ContainerImage) int {
		return cmp.Or(slices.Compare(a.Names, b.Names), cmp.Compare(a.SizeBytes, b.SizeBytes))
	})
	return sorted
}
