package trim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// SummaryAnnotation marks a pod that was logged as its summary. Trimming drops it from a pod that brings it along.
const SummaryAnnotation = "berth/summary"

// summaryListBytes bounds each of a summary's three lists: the requests, the host ports and the volumes.
const summaryListBytes = 512

// SummarizePod cuts a trimmed pod down to what it takes of its node, in a size that the pod's owner cannot raise.
// Its containers become one, which has their total requests and their host ports. A summary is its own summary.
func SummarizePod(trimmed []byte) ([]byte, error) {
	var pod corev1.Pod
	if err := pod.Unmarshal(trimmed); err != nil {
		return nil, errors.Wrap(err, "decoding a pod")
	}
	var ports []corev1.ContainerPort
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		ports = append(ports, container.Ports...)
	}
	summary := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:              pod.Name,
			Namespace:         pod.Namespace,
			UID:               pod.UID,
			CreationTimestamp: pod.CreationTimestamp,
			DeletionTimestamp: pod.DeletionTimestamp,
			Annotations:       map[string]string{SummaryAnnotation: "true"},
		},
		Spec: corev1.PodSpec{
			NodeName:      pod.Spec.NodeName,
			SchedulerName: pod.Spec.SchedulerName,
			Priority:      pod.Spec.Priority,
			// Unlike the label or the annotation that names a custom group, this cannot be changed.
			SchedulingGroup: pod.Spec.SchedulingGroup,
			Containers: []corev1.Container{{
				Resources: corev1.ResourceRequirements{Requests: totalRequests(&pod)},
				Ports:     firstThatFit(ports, (*corev1.ContainerPort).Size),
			}},
			Volumes: firstThatFit(pod.Spec.Volumes, (*corev1.Volume).Size),
		},
	}
	// Only a finished pod takes less of its node. A tenant can cause the other changes of phase.
	if IsFinished(&pod) {
		summary.Status.Phase = pod.Status.Phase
	}
	data, err := summary.Marshal()
	return data, errors.Wrap(err, "encoding a pod's summary")
}

// totalRequests counts a container or a pod that is being resized at the larger of its two sizes.
// If the names are too many, Kubernetes' own resources go first, since they have no slash.
func totalRequests(pod *corev1.Pod) corev1.ResourceList {
	raiseToAllocated(pod.Spec.Containers, pod.Status.ContainerStatuses)
	raiseToAllocated(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
	total := quantity.PodRequests(&pod.Spec, quantity.SumOptions{PodLevel: true})
	wholePod := corev1.PodSpec{Overhead: pod.Spec.Overhead}
	for _, reported := range []corev1.ResourceList{pod.Status.AllocatedResources, requestsOf(pod.Status.Resources)} {
		wholePod.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: reported}}}
		for name, amount := range quantity.PodRequests(&wholePod, quantity.SumOptions{}) {
			quantity.Raise(total, name, amount)
		}
	}
	names := slices.SortedFunc(maps.Keys(total), func(a, b corev1.ResourceName) int {
		return cmp.Or(strings.Count(string(a), "/")-strings.Count(string(b), "/"), cmp.Compare(a, b))
	})
	const quantityBytes = 16
	kept := corev1.ResourceList{}
	for _, name := range firstThatFit(names, func(name *corev1.ResourceName) int { return len(*name) + quantityBytes }) {
		kept[name] = total[name]
	}
	return kept
}

func raiseToAllocated(containers []corev1.Container, statuses []corev1.ContainerStatus) {
	byName := map[string]*corev1.ContainerStatus{}
	for i := range statuses {
		byName[statuses[i].Name] = &statuses[i]
	}
	for _, container := range containers {
		status := byName[container.Name]
		if status == nil {
			continue
		}
		for name, request := range container.Resources.Requests {
			for _, reported := range []corev1.ResourceList{status.AllocatedResources, requestsOf(status.Resources)} {
				if amount := reported[name]; amount.Cmp(request) > 0 {
					request = amount
				}
			}
			container.Resources.Requests[name] = request
		}
	}
}

// firstThatFit returns as many of the first items as fit in summaryListBytes.
func firstThatFit[Item any](items []Item, size func(*Item) int) []Item {
	total := 0
	for i := range items {
		total += size(&items[i])
		if total > summaryListBytes {
			return items[:i]
		}
	}
	return items
}

// IsFinished reports whether a pod has run to its end, and so holds nothing on its node.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Readiness returns the status of a pod's Ready condition, or "" if it has none.
func Readiness(pod *corev1.Pod) corev1.ConditionStatus {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status
		}
	}
	return ""
}

// ScheduledReason returns the reason of a pod's PodScheduled condition, or "" if it has none.
func ScheduledReason(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Reason
		}
	}
	return ""
}

// IsSummary reports whether an object is only the summary of a pod.
func IsSummary(object eventlog.Object) bool { return object.GetAnnotations()[SummaryAnnotation] != "" }
