package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// Usage is what a pod takes of a node.
type Usage struct {
	Request
	NonZeroCPU, NonZeroMemory int64
}

// scoringDefaults stand in for a container's missing requests in the NodeResourcesFit score, and nowhere else.
func scoringDefaults() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(100, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(200<<20, resource.BinarySI),
	}
}

// usage sums a pod's requests twice: as they are, for filtering, and with the defaults, for scoring.
func (c *Cluster) usage(pod *corev1.Pod) Usage {
	options := quantity.SumOptions{PodLevel: c.Behaviours.PodLevelResources}
	requests := quantity.PodRequests(&pod.Spec, options)
	nonZero := requests
	if takesDefaults(&pod.Spec) {
		options.Defaults = scoringDefaults()
		if c.Behaviours.PodLevelResources && resourcehelper.IsPodLevelRequestsSet(pod) {
			for name := range requests {
				delete(options.Defaults, name)
			}
		}
		nonZero = quantity.PodRequests(&pod.Spec, options)
	}
	return Usage{
		Request:       amounts(requests, maxAmount),
		NonZeroCPU:    valueOf(corev1.ResourceCPU, nonZero[corev1.ResourceCPU], maxAmount),
		NonZeroMemory: valueOf(corev1.ResourceMemory, nonZero[corev1.ResourceMemory], maxAmount),
	}
}

// takesDefaults reports whether some container leaves out its cpu or its memory.
func takesDefaults(spec *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			_, cpu := containers[i].Resources.Requests[corev1.ResourceCPU]
			_, memory := containers[i].Resources.Requests[corev1.ResourceMemory]
			if !cpu || !memory {
				return true
			}
		}
	}
	return false
}

// ScoringRequest is an incoming pod's request as the NodeResourcesFit score
// reads it: with defaults, and blind to pod-level resources, as in kube-scheduler 1.34.
func (c *Cluster) ScoringRequest(pod *Pod) Request {
	if spec := &pod.Value.Spec; spec.Resources == nil && !takesDefaults(spec) {
		return pod.Shape.Usage.Request
	}
	return amounts(quantity.PodRequests(&pod.Value.Spec, quantity.SumOptions{Defaults: scoringDefaults()}), maxAmount)
}

// resized returns the pod with each container's request raised to what its
// status says it holds, or nil if no status says. The helper library takes that
// maximum over whole pods; kube-scheduler 1.34 takes it container by container.
func resized(pod *corev1.Pod) *corev1.Pod {
	reports := func(s corev1.ContainerStatus) bool { return s.Resources != nil }
	if !slices.ContainsFunc(pod.Status.ContainerStatuses, reports) && !slices.ContainsFunc(pod.Status.InitContainerStatuses, reports) {
		return nil
	}
	statuses := map[string]*corev1.ContainerStatus{}
	for _, list := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		for i := range list {
			if status := &list[i]; status.Resources != nil && statuses[status.Name] == nil {
				statuses[status.Name] = status
			}
		}
	}
	infeasible := resourcehelper.IsPodResizeInfeasible(pod)
	raise := func(container *corev1.Container) {
		status := statuses[container.Name]
		if status == nil {
			return
		}
		lists := []corev1.ResourceList{status.Resources.Requests, status.AllocatedResources}
		if !infeasible {
			lists = append(lists, container.Resources.Requests)
		}
		container.Resources.Requests = largest(lists)
	}
	actual := &corev1.Pod{Spec: pod.Spec}
	actual.Spec.Containers = slices.Clone(pod.Spec.Containers)
	actual.Spec.InitContainers = slices.Clone(pod.Spec.InitContainers)
	for i := range actual.Spec.Containers {
		raise(&actual.Spec.Containers[i])
	}
	for i := range actual.Spec.InitContainers {
		if quantity.IsSidecar(&actual.Spec.InitContainers[i]) {
			raise(&actual.Spec.InitContainers[i])
		}
	}
	return actual
}

func largest(lists []corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		for name, amount := range list {
			quantity.Raise(result, name, amount)
		}
	}
	return result
}

func (u *Usage) equal(other *Usage) bool {
	return u == other || u.NonZeroCPU == other.NonZeroCPU && u.NonZeroMemory == other.NonZeroMemory && slices.Equal(u.Request, other.Request)
}
