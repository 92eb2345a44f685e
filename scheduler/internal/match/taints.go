package match

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Tolerated reports whether any of the tolerations matches the taint.
func Tolerated(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		applies := (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key)
		comparesValue := t.Operator == "" || t.Operator == corev1.TolerationOpEqual
		return applies && (t.Operator == corev1.TolerationOpExists || comparesValue && t.Value == taint.Value)
	})
}

// TaintBlocks reports whether a taint keeps a pod with these tolerations off its node.
func TaintBlocks(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	hard := taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
	return hard && !Tolerated(tolerations, taint)
}

// ToleratesNode reports whether none of a node's taints blocks the pod.
func ToleratesNode(tolerations []corev1.Toleration, node *corev1.Node) bool {
	for i := range node.Spec.Taints {
		if TaintBlocks(tolerations, &node.Spec.Taints[i]) {
			return false
		}
	}
	return true
}

// TolerationsKey is equal for tolerations that match the same taints for the same reasons.
func TolerationsKey(tolerations []corev1.Toleration) string {
	key := make([]byte, 0, 256)
	for _, t := range tolerations {
		for _, part := range []string{t.Key, string(t.Operator), t.Value, string(t.Effect)} {
			key = AppendText(key, part)
		}
	}
	return string(key)
}
