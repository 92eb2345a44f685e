package quantity

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// SumOptions say what counts towards a pod's requests.
type SumOptions struct {
	// PodLevel lets spec.resources stand in for the containers' sum, for the resources that it may name.
	PodLevel bool
	// Defaults stand in for the requests that a container leaves out.
	Defaults corev1.ResourceList
}

// PodRequests returns what a pod takes of a node, as the PodRequests of k8s.io/component-helpers does.
// That one copies all sidecars' requests for each init container, which is quadratic, and does not clamp.
func PodRequests(spec *corev1.PodSpec, options SumOptions) corev1.ResourceList {
	total := sumContainers(spec, options, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Requests })
	addRequests(total, spec.Overhead, nil)
	return total
}

// PodLimits is PodRequests for limits. Overhead counts only for the resources that have a limit.
func PodLimits(spec *corev1.PodSpec, options SumOptions) corev1.ResourceList {
	total := sumContainers(spec, options, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Limits })
	for name, overhead := range spec.Overhead {
		if limit := total[name]; !limit.IsZero() {
			add(total, name, overhead)
		}
	}
	return total
}

func sumContainers(spec *corev1.PodSpec, options SumOptions, amounts func(*corev1.ResourceRequirements) corev1.ResourceList) corev1.ResourceList {
	total := corev1.ResourceList{}
	// An init container runs beside the sidecars before it. Of a resource that it does not
	// ask for, that moment takes no more than the running pod, so only its own resources matter.
	var peaks corev1.ResourceList
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		if IsSidecar(container) {
			addRequests(total, amounts(&container.Resources), options.Defaults)
			continue
		}
		own := corev1.ResourceList{}
		addRequests(own, amounts(&container.Resources), options.Defaults)
		if peaks == nil {
			peaks = corev1.ResourceList{}
		}
		for name := range own {
			add(own, name, total[name])
			Raise(peaks, name, own[name])
		}
	}
	for i := range spec.Containers {
		addRequests(total, amounts(&spec.Containers[i].Resources), options.Defaults)
	}
	for name, peak := range peaks {
		Raise(total, name, peak)
	}
	if options.PodLevel && spec.Resources != nil {
		for name, q := range amounts(spec.Resources) {
			if resourcehelper.IsSupportedPodLevelResource(name) {
				total[name] = Clamp(q).DeepCopy()
			}
		}
	}
	return total
}

// IsSidecar reports whether an init container runs for the pod's whole life.
func IsSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// Raise gives a resource at least this amount in a list.
func Raise(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	amount = Clamp(amount)
	if known, ok := list[name]; !ok || amount.Cmp(known) > 0 {
		list[name] = amount
	}
}

func addRequests(total, requests, defaults corev1.ResourceList) {
	for name, q := range requests {
		add(total, name, q)
	}
	for name, q := range defaults {
		if _, stated := requests[name]; !stated {
			add(total, name, q)
		}
	}
}

func add(total corev1.ResourceList, name corev1.ResourceName, q resource.Quantity) {
	sum, known := total[name]
	if known {
		sum.Add(Clamp(q))
	} else {
		sum = Clamp(q).DeepCopy() // Add changes a large quantity's digits in place
	}
	total[name] = sum
}
