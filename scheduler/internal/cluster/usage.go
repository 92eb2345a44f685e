package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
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

func (c *Cluster) usage(pod *corev1.Pod) Usage {
	options := resourcehelper.PodResourcesOptions{SkipPodLevelResources: !c.Behaviours.PodLevelResources}
	requests := resourcehelper.PodRequests(pod, options)
	nonZero := requests
	if takesDefaults(&pod.Spec) {
		options.NonMissingContainerRequests = scoringDefaults()
		if c.Behaviours.PodLevelResources && resourcehelper.IsPodLevelRequestsSet(pod) {
			for name := range requests {
				delete(options.NonMissingContainerRequests, name)
			}
		}
		nonZero = resourcehelper.PodRequests(pod, options)
	}
	return Usage{c.request(requests), valueOf(CPU, nonZero.Cpu(), maxAmount), valueOf(Memory, nonZero.Memory(), maxAmount)}
}

// takesDefaults reports whether some container leaves out its cpu or its memory.
func takesDefaults(spec *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			_, cpu := containers[i].Resources.Requests[corev1.ResourceCPU]
			if _, memory := containers[i].Resources.Requests[corev1.ResourceMemory]; !cpu || !memory {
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
	return c.request(resourcehelper.PodRequests(pod.Value, resourcehelper.PodResourcesOptions{
		SkipPodLevelResources: true, NonMissingContainerRequests: scoringDefaults(),
	}))
}

// resized returns the pod with each container's request raised to what its
// status says it holds, or nil if no status says. The helper library takes that
// maximum over whole pods; kube-scheduler 1.34 takes it container by container.
func resized(pod *corev1.Pod) *corev1.Pod {
	reports := func(s corev1.ContainerStatus) bool { return s.Resources != nil }
	if !slices.ContainsFunc(pod.Status.ContainerStatuses, reports) && !slices.ContainsFunc(pod.Status.InitContainerStatuses, reports) {
		return nil
	}
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	infeasible := resourcehelper.IsPodResizeInfeasible(pod)
	raise := func(container *corev1.Container) {
		i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container.Name && reports(s) })
		if i < 0 {
			return
		}
		lists := []corev1.ResourceList{statuses[i].Resources.Requests, statuses[i].AllocatedResources}
		if !infeasible {
			lists = append(lists, container.Resources.Requests)
		}
		container.Resources.Requests = largest(lists)
	}
	actual := &corev1.Pod{Spec: pod.Spec}
	actual.Spec.Containers, actual.Spec.InitContainers = slices.Clone(pod.Spec.Containers), slices.Clone(pod.Spec.InitContainers)
	for i := range actual.Spec.Containers {
		raise(&actual.Spec.Containers[i])
	}
	for i := range actual.Spec.InitContainers {
		if IsSidecar(&actual.Spec.InitContainers[i]) {
			raise(&actual.Spec.InitContainers[i])
		}
	}
	return actual
}

func largest(lists []corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		for name, quantity := range list {
			if known, ok := result[name]; !ok || quantity.Cmp(known) > 0 {
				result[name] = quantity
			}
		}
	}
	return result
}

// IsSidecar reports whether an init container runs for the pod's whole life.
func IsSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (u *Usage) equal(other *Usage) bool {
	return u == other || u.NonZeroCPU == other.NonZeroCPU && u.NonZeroMemory == other.NonZeroMemory && slices.Equal(u.Request, other.Request)
}
