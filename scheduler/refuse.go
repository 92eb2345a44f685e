package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// refuse rejects a pod that must not be tried on any node, and reports whether it did.
func (a *attempt) refuse() bool {
	refusal, message := a.refusal()
	if refusal == 0 {
		return false
	}
	a.rejectUnfiltered(message)
	if a.Cluster.Behaviours.MarksRefusals {
		a.decision.Refusal = refusal
	}
	return true
}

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
	for _, by := range a.profile.refusers {
		refusal, message := by.Refuse(a.Input)
		if refusal != 0 {
			a.blockers.add(by.check) // so that the plugin is asked what wakes the pod
			return refusal, message
		}
	}
	return 0, ""
}

// unsupported names what a pod asks for that no rule here covers, and that ignoring would get wrong.
func unsupported(spec *corev1.PodSpec, behaviours *config.Behaviours) string {
	if len(spec.ResourceClaims) > 0 && !behaviours.DynamicResourceAllocation {
		return "spec.resourceClaims while the feature gate DynamicResourceAllocation is off"
	}
	if spec.SchedulingGroup != nil {
		return "spec.schedulingGroup (gang scheduling)"
	}
	for _, t := range spec.Tolerations {
		if t.Operator != "" && t.Operator != corev1.TolerationOpEqual && t.Operator != corev1.TolerationOpExists {
			return "the toleration operator " + string(t.Operator)
		}
	}
	return ""
}

// markedUnschedulable reports whether the pod's condition invites an autoscaler to add a node.
func markedUnschedulable(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.Reason == corev1.PodReasonUnschedulable
		}
	}
	return false
}
