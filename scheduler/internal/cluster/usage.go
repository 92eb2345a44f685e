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

// NonZero returns the use of a resource, with the scoring defaults.
func (u *Usage) NonZero(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return u.NonZeroCPU
	case corev1.ResourceMemory:
		return u.NonZeroMemory
	default:
		return u.Get(name)
	}
}

// scoringDefaults stand in for a container's missing requests in the NodeResourcesFit score, and nowhere else.
func scoringDefaults() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(100, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(200<<20, resource.BinarySI),
	}
}

// usage returns what a pod takes by its spec.
func (c *Cluster) usage(pod *corev1.Pod) Usage {
	return c.sumTwice(pod, takesDefaults(&pod.Spec), func(defaults corev1.ResourceList) corev1.ResourceList {
		return quantity.PodRequests(&pod.Spec, quantity.SumOptions{PodLevel: c.Behaviours.PodLevelResources, Defaults: defaults})
	})
}

// sumTwice sums a pod's requests as they are, for filtering, and with the defaults, for scoring.
func (c *Cluster) sumTwice(pod *corev1.Pod, mayTakeDefaults bool, sum func(defaults corev1.ResourceList) corev1.ResourceList) Usage {
	requests := sum(nil)
	nonZero := requests
	if mayTakeDefaults {
		defaults := scoringDefaults()
		if c.hasPodLevelRequests(pod) {
			for name := range requests {
				delete(defaults, name)
			}
		}
		nonZero = sum(defaults)
	}
	return Usage{
		Request:       amounts(requests, maxAmount),
		NonZeroCPU:    valueOf(corev1.ResourceCPU, nonZero[corev1.ResourceCPU], maxAmount),
		NonZeroMemory: valueOf(corev1.ResourceMemory, nonZero[corev1.ResourceMemory], maxAmount),
	}
}

func (c *Cluster) hasPodLevelRequests(pod *corev1.Pod) bool {
	return c.Behaviours.PodLevelResources && resourcehelper.IsPodLevelRequestsSet(pod)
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
// reads it: with defaults, and blind to pod-level resources, as in kube-scheduler.
func (c *Cluster) ScoringRequest(pod *Pod) Request {
	if spec := &pod.Value.Spec; spec.Resources == nil && !takesDefaults(spec) {
		return pod.Shape.Usage.Request
	}
	return amounts(quantity.PodRequests(&pod.Value.Spec, quantity.SumOptions{Defaults: scoringDefaults()}), maxAmount)
}

func (u *Usage) equal(other *Usage) bool {
	return u == other || u.NonZeroCPU == other.NonZeroCPU && u.NonZeroMemory == other.NonZeroMemory && slices.Equal(u.Request, other.Request)
}
