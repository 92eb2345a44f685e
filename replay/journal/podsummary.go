package journal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/trim"
)

const summaryNote = "logged as a summary, since its namespace is over its limit"

// summaryChanges compares only what a summary has, so that what it leaves out is not told as removed or added.
func summaryChanges(before, after *corev1.Pod) []string {
	changes := slices.Concat(
		became("on", before.Spec.NodeName, after.Spec.NodeName),
		became("now requests", Requests(before), Requests(after)),
		toggled(before.DeletionTimestamp != nil, after.DeletionTimestamp != nil, "terminating", "no longer terminating"),
	)
	if trim.IsSummary(after) {
		return append(changes, summaryNote)
	}
	return append(changes, "logged whole again")
}
