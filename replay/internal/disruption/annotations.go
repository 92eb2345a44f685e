package disruption

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The annotations with which the Cluster Autoscaler and Karpenter are told to leave a pod alone.
const (
	SafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// ProtectedBy returns the annotation that forbids the autoscalers to evict a pod, or "".
func ProtectedBy(pod *corev1.Pod, now time.Time) string {
	switch {
	case pod.Annotations[SafeToEvict] == "false":
		return SafeToEvict
	case resistsDisruption(pod, now):
		return DoNotDisrupt
	default:
		return ""
	}
}

// resistsDisruption reads Karpenter's annotation, which is "true" or a time from the pod's start.
func resistsDisruption(pod *corev1.Pod, now time.Time) bool {
	value := pod.Annotations[DoNotDisrupt]
	if value == "" {
		return false
	}
	protection, err := time.ParseDuration(value)
	if err != nil {
		return value == "true"
	}
	return pod.Status.StartTime == nil || now.Before(pod.Status.StartTime.Add(protection))
}
