package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// A pod that is being resized has three sizes: the one in its spec, the one that the kubelet has allocated, and the one
// at which it runs. It takes the largest, but its spec does not count once the kubelet has found that infeasible.
// The helper library has this rule only as the newest release applies it, so it is written out here.

// mayBeResizing is false for most pods, because the figures in a status are recorded only where they differ from the spec.
func mayBeResizing(pod *corev1.Pod) bool {
	status := &pod.Status
	return len(status.ContainerStatuses)+len(status.InitContainerStatuses) > 0 || status.Resources != nil ||
		resourcehelper.IsPodResizeInfeasible(pod)
}

// usageWhileResizing returns what a pod on a node takes, by its spec and its status.
func (c *Cluster) usageWhileResizing(pod *corev1.Pod) Usage {
	r := resizing{pod: pod, infeasible: resourcehelper.IsPodResizeInfeasible(pod), statuses: map[string]*corev1.ContainerStatus{}}
	for _, list := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		for i := range list {
			if r.statuses[list[i].Name] == nil {
				r.statuses[list[i].Name] = &list[i]
			}
		}
	}
	readsPodStatus := c.Behaviours.InPlacePodLevelResourcesVerticalScaling && pod.Status.Resources != nil
	var podLevel corev1.ResourceList
	if c.hasPodLevelRequests(pod) {
		podLevel = pod.Spec.Resources.Requests
		if readsPodStatus {
			podLevel = r.podLevel(c.Behaviours.ResizeCountsPodTotals)
		}
	}
	return c.sumTwice(pod, true, func(defaults corev1.ResourceList) corev1.ResourceList {
		var containers corev1.ResourceList
		if c.Behaviours.ResizeCountsPodTotals {
			containers = r.largestTotal(defaults, readsPodStatus)
		} else {
			containers = r.sum(defaults, r.largestSize)
		}
		whole := corev1.PodSpec{
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: containers}}},
			Resources:  &corev1.ResourceRequirements{Requests: podLevel},
			Overhead:   pod.Spec.Overhead,
		}
		return quantity.PodRequests(&whole, quantity.SumOptions{PodLevel: true})
	})
}

type resizing struct {
	pod        *corev1.Pod
	infeasible bool
	statuses   map[string]*corev1.ContainerStatus // by container
}

// sizeFunc returns one of a container's sizes.
type sizeFunc func(container *corev1.Container, isInit bool) corev1.ResourceList

// sum adds up the containers at one of their sizes, without the overhead.
func (r resizing) sum(defaults corev1.ResourceList, sizeOf sizeFunc) corev1.ResourceList {
	resize := func(containers []corev1.Container, areInit bool) []corev1.Container {
		resized := slices.Clone(containers)
		for i := range resized {
			resized[i].Resources.Requests = sizeOf(&containers[i], areInit)
		}
		return resized
	}
	spec := corev1.PodSpec{InitContainers: resize(r.pod.Spec.InitContainers, true), Containers: resize(r.pod.Spec.Containers, false)}
	return quantity.PodRequests(&spec, quantity.SumOptions{Defaults: defaults})
}

// largestSize reads no status of an init container that is no sidecar.
func (r resizing) largestSize(container *corev1.Container, isInit bool) corev1.ResourceList {
	status := r.statuses[container.Name]
	if status == nil || status.Resources == nil || isInit && !quantity.IsSidecar(container) {
		return container.Resources.Requests
	}
	return largest(r.unlessInfeasible(container.Resources.Requests), status.AllocatedResources, status.Resources.Requests)
}

// largestTotal counts two containers that swap 1 and 3 CPUs as 4, where the sum of their largest sizes is 6.
func (r resizing) largestTotal(defaults corev1.ResourceList, readsPodStatus bool) corev1.ResourceList {
	inSpec := r.unlessInfeasible(r.sum(defaults, sizeInSpec))
	status := &r.pod.Status
	if readsPodStatus && status.AllocatedResources != nil && status.Resources.Requests != nil {
		return largest(inSpec, status.AllocatedResources, status.Resources.Requests)
	}
	return largest(inSpec, r.sum(defaults, r.allocatedSize), r.sum(defaults, r.runningSize))
}

func sizeInSpec(container *corev1.Container, _ bool) corev1.ResourceList {
	return container.Resources.Requests
}

func (r resizing) allocatedSize(container *corev1.Container, _ bool) corev1.ResourceList {
	if status := r.statuses[container.Name]; status != nil && status.AllocatedResources != nil {
		return status.AllocatedResources
	}
	return r.unlessInfeasible(container.Resources.Requests)
}

func (r resizing) runningSize(container *corev1.Container, isInit bool) corev1.ResourceList {
	if status := r.statuses[container.Name]; status != nil && status.Resources != nil && status.Resources.Requests != nil {
		return status.Resources.Requests
	}
	return r.allocatedSize(container, isInit)
}

// podLevel returns the pod-level requests at their largest. Without allReported, it has only the resources that the spec names.
func (r resizing) podLevel(allReported bool) corev1.ResourceList {
	inSpec := r.pod.Spec.Resources.Requests
	all := largest(r.unlessInfeasible(inSpec), r.pod.Status.AllocatedResources, r.pod.Status.Resources.Requests)
	if allReported {
		return all
	}
	named := corev1.ResourceList{}
	for name := range inSpec {
		named[name] = all[name]
	}
	return named
}

func (r resizing) unlessInfeasible(inSpec corev1.ResourceList) corev1.ResourceList {
	if r.infeasible {
		return nil
	}
	return inSpec
}

func largest(lists ...corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		for name, amount := range list {
			quantity.Raise(result, name, amount)
		}
	}
	return result
}
