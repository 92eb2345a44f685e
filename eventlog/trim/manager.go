package trim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RecentManager is a field manager that wrote in the last second in which any did. Managed fields keep no finer time.
type RecentManager struct {
	manager string
	part    string // the subresource; a manager has an entry for each
	second  int64
	fields  int // the size of what it owns
}

// RecentManagers returns the managers that may have made the last change to an object.
func RecentManagers(object metav1.Object) (recent []RecentManager) {
	newest := lastUnmanagedChange(object).Unix() + 1
	for _, entry := range object.GetManagedFields() {
		if entry.Time == nil || entry.Time.Unix() < newest {
			continue
		}
		if entry.Time.Unix() > newest {
			recent = recent[:0]
			newest = entry.Time.Unix()
		}
		recent = append(recent, RecentManager{manager: entry.Manager, part: entry.Subresource, second: newest, fields: entry.FieldsV1.Size()})
	}
	return recent
}

// LastManager names who made the last change, or nobody rather than the wrong party.
// Of several recent managers, it is the one that has gained fields since the version before.
func LastManager(recent, before []RecentManager) string {
	several := func() bool {
		return slices.ContainsFunc(recent, func(s RecentManager) bool { return s.manager != recent[0].manager })
	}
	if several() {
		recent = slices.DeleteFunc(slices.Clone(recent), func(s RecentManager) bool {
			return slices.ContainsFunc(before, func(b RecentManager) bool {
				return b.manager == s.manager && b.part == s.part && b.second == s.second && b.fields >= s.fields
			})
		})
	}
	if len(recent) == 0 || several() {
		return ""
	}
	return recent[0].manager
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
