package recorder

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// lastManager names who made the last change, or nobody rather than the wrong party.
func lastManager(object metav1.Object) string {
	var manager string
	var newest time.Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && !entry.Time.Time.Before(newest) {
			manager, newest = entry.Manager, entry.Time.Time
		}
	}
	if !lastUnmanagedChange(object).Before(newest) {
		return ""
	}
	return manager
}

// lastUnmanagedChange is when the object was deleted or bound: neither leaves a managed field.
func lastUnmanagedChange(object metav1.Object) time.Time {
	if deadline := object.GetDeletionTimestamp(); deadline != nil {
		if grace := object.GetDeletionGracePeriodSeconds(); grace != nil {
			return deadline.Add(-time.Duration(*grace) * time.Second)
		}
		return deadline.Time
	}
	if pod, ok := object.(*corev1.Pod); ok && pod.Status.StartTime == nil {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue {
				return condition.LastTransitionTime.Time
			}
		}
	}
	return time.Time{}
}
