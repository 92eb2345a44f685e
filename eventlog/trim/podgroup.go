package trim

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

// trimCustomGroup keeps of the fields that Berth does not honour only enough to name them. The
// counts of pods in the status are left out: they would cost an event for each step of each pod.
func trimCustomGroup(group *podgroup.Custom, meta metav1.ObjectMeta) *podgroup.Custom {
	spec := &group.Spec
	meta.Generation = group.Generation
	kept := &podgroup.Custom{
		ObjectMeta: meta,
		Spec: podgroup.CustomSpec{
			MinMember:         spec.MinMember,
			MinResources:      spec.MinResources,
			MinTaskMember:     spec.MinTaskMember,
			Queue:             spec.Queue,
			PriorityClassName: spec.PriorityClassName,
			NetworkTopology:   spec.NetworkTopology,
		},
		Status: podgroup.CustomStatus{Phase: group.Status.Phase},
	}
	for _, policy := range spec.SubGroupPolicy {
		kept.Spec.SubGroupPolicy = append(kept.Spec.SubGroupPolicy, podgroup.SubGroupPolicy{Name: policy.Name})
	}
	for _, c := range group.Status.Conditions {
		kept.Status.Conditions = append(kept.Status.Conditions, podgroup.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason})
	}
	return kept
}
