package match

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Tolerated reports whether any of the tolerations matches the taint.
func Tolerated(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return AppliesTo(&t, taint) && matchesValue(&t, taint.Value)
	})
}

// AppliesTo reports whether a toleration covers a taint's key and effect, whatever the values are.
func AppliesTo(t *corev1.Toleration, taint *corev1.Taint) bool {
	return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key)
}

// matchesValue knows no gate for Gt and Lt: while that is off, a pod that uses them is refused before any node is tried.
func matchesValue(t *corev1.Toleration, value string) bool {
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		return value == t.Value
	case corev1.TolerationOpExists:
		return true
	case corev1.TolerationOpGt:
		return isLess(t.Value, value)
	case corev1.TolerationOpLt:
		return isLess(value, t.Value)
	default:
		return false
	}
}

func isLess(a, b string) bool {
	x, xIsPlain := plainInteger(a)
	y, yIsPlain := plainInteger(b)
	return xIsPlain && yIsPlain && x < y
}

// plainInteger refuses a plus sign and leading zeros, which ParseInt accepts.
func plainInteger(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

// TaintBlocks reports whether a taint keeps a pod with these tolerations off its node.
func TaintBlocks(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	hard := taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
	return hard && !Tolerated(tolerations, taint)
}

// ToleratesNode reports whether none of a node's taints blocks the pod.
func ToleratesNode(tolerations []corev1.Toleration, node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return TaintBlocks(tolerations, &taint) })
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
