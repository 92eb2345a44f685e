package manifest

import (
	"cmp"
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// Containers yields a pod's init containers and then the others, so that the caller can change them.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}

// completeResources keeps the server's order: a container's own limit comes before a LimitRange's default.
func (a *admission) completeResources(pod *corev1.Pod) {
	for container := range Containers(&pod.Spec) {
		fill(&container.Resources.Requests, container.Resources.Limits)
	}
	own := pod.Spec.Resources
	if own != nil && len(own.Limits) > 0 {
		sum := quantity.PodRequests(&corev1.PodSpec{InitContainers: pod.Spec.InitContainers, Containers: pod.Spec.Containers}, quantity.SumOptions{})
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if amount, ok := sum[name]; ok {
				fill(&own.Requests, corev1.ResourceList{name: amount})
			}
		}
		fill(&own.Requests, own.Limits)
	}
	for _, limits := range a.limitRanges[pod.Namespace] {
		applyLimitRange(&pod.Spec, limits)
	}
	pod.Status.QOSClass = cmp.Or(pod.Status.QOSClass, qosClass(&pod.Spec))
}

func applyLimitRange(spec *corev1.PodSpec, limits *corev1.LimitRange) {
	for _, item := range limits.Spec.Limits {
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		for container := range Containers(spec) {
			fill(&container.Resources.Limits, item.Default, item.Max)
			fill(&container.Resources.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
		}
	}
}

// fill gives list each resource that it lacks, from the first source that has it.
func fill(list *corev1.ResourceList, sources ...corev1.ResourceList) {
	for _, source := range sources {
		for name, amount := range source {
			if _, ok := (*list)[name]; ok {
				continue
			}
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[name] = amount.DeepCopy()
		}
	}
}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	hasResources := false
	guaranteed := true
	consider := func(resources *corev1.ResourceRequirements) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request := resources.Requests[name]
			limit := resources.Limits[name]
			hasResources = hasResources || !request.IsZero() || !limit.IsZero()
			guaranteed = guaranteed && !limit.IsZero() && request.Equal(limit)
		}
	}
	if spec.Resources != nil {
		consider(spec.Resources)
	} else {
		for container := range Containers(spec) {
			consider(&container.Resources)
		}
	}
	switch {
	case !hasResources:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
