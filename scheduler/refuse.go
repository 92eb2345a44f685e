package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// refuse ends the attempt for a pod that must not be tried on any node.
func (a *attempt) refuse(refusal eventlog.Refusal, message string) {
	a.rejectUnfiltered(message)
	if a.Cluster.Behaviours.MarksRefusals {
		a.decision.Refusal = refusal
	}
}

// refusal returns why the pod must not be tried on any node, or zero. If a
// plugin says so, it is added to the blockers, so that it is asked what wakes the pod.
func (a *attempt) refusal() (eventlog.Refusal, string) {
	if aside := a.Cluster.State.SetAside(a.Pod.Key); aside != nil {
		return eventlog.RefusalSetAside, "Berth has set this pod aside, because " + aside.Reason + ". Change one of its labels to have it tried again"
	}
	if need := unsupported(&a.Pod.Value.Spec, &a.Cluster.Behaviours); need != "" {
		return eventlog.RefusalUnsupported, "Berth does not support " + need
	}
	if a.excess.limit != "" {
		return eventlog.RefusalTooLarge, a.excess.message
	}
	for _, by := range a.profile.filters {
		if by.refuser == nil {
			continue
		}
		refusal, message := by.refuser.Refuse(a.Input)
		if refusal != 0 {
			a.blockers.add(by)
			return refusal, message
		}
	}
	return 0, ""
}

// unsupported names a feature that the pod uses and Berth lacks, or returns "". Ignoring it would place the pod wrongly.
func unsupported(spec *corev1.PodSpec, behaviours *config.Behaviours) string {
	if len(spec.ResourceClaims) > 0 && !behaviours.DynamicResourceAllocation {
		return "spec.resourceClaims while the feature gate DynamicResourceAllocation is off"
	}
	if spec.SchedulingGroup != nil && !behaviours.SchedulesGroups {
		return "spec.schedulingGroup (gang scheduling)"
	}
	for _, t := range spec.Tolerations {
		compares := t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt
		switch {
		case t.Operator == "", t.Operator == corev1.TolerationOpEqual, t.Operator == corev1.TolerationOpExists:
		case compares && behaviours.TaintTolerationComparisonOperators:
		case compares && behaviours.NamesComparisonGate:
			return "the toleration operator " + string(t.Operator) + " while the feature gate TaintTolerationComparisonOperators is off"
		default:
			return "the toleration operator " + string(t.Operator)
		}
	}
	return ""
}

// markedUnschedulable reports whether the pod's condition invites an autoscaler to add a node.
func markedUnschedulable(pod *corev1.Pod) bool {
	return trim.ScheduledReason(pod) == corev1.PodReasonUnschedulable
}
