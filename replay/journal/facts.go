package journal

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// Disruption returns the reason of the pod's DisruptionTarget condition, which says who is removing it.
func Disruption(pod *corev1.Pod) string {
	return reason(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
}

func unschedulable(pod *corev1.Pod) string {
	return reason(pod, corev1.PodScheduled, corev1.ConditionFalse)
}

func reason(pod *corev1.Pod, condition corev1.PodConditionType, status corev1.ConditionStatus) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == condition && c.Status == status {
			return c.Reason
		}
	}
	return ""
}

// Gates names the pod's scheduling gates.
func Gates(pod *corev1.Pod) (names []string) {
	for _, gate := range pod.Spec.SchedulingGates {
		names = append(names, gate.Name)
	}
	return names
}

// Requests says what a pod asks for, such as "2 cpu, 4Gi memory".
func Requests(pod *corev1.Pod) string {
	return amounts(quantity.PodRequests(&pod.Spec, quantity.SumOptions{PodLevel: true}))
}

func amounts(list corev1.ResourceList) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if amount := list[name]; !amount.IsZero() {
			parts = append(parts, amount.String()+" "+string(name))
		}
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

// Taints writes a node's taints as kubectl does.
func Taints(node *corev1.Node) (list []string) {
	for i := range node.Spec.Taints {
		list = append(list, node.Spec.Taints[i].ToString())
	}
	return list
}

// VolumeClaims returns the names of a pod's PersistentVolumeClaims.
func VolumeClaims(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}
