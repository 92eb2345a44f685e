package advice

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// podEdits make each change to the pod, on a copy of its spec.
var podEdits = map[Action]func(*corev1.PodSpec, *Change){
	ReduceRequests: reduceRequests,
	HonorTaints: func(spec *corev1.PodSpec, c *Change) {
		hardSpread(spec, c.TopologyKey).NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
	},
	RaiseMaxSkew: func(spec *corev1.PodSpec, c *Change) { hardSpread(spec, c.TopologyKey).MaxSkew = c.MaxSkew },
	DropSpread: func(spec *corev1.PodSpec, c *Change) {
		spec.TopologySpreadConstraints = slices.DeleteFunc(spec.TopologySpreadConstraints, func(t corev1.TopologySpreadConstraint) bool {
			return isHardSpread(&t, c.TopologyKey)
		})
	},
	DropHostPorts: func(spec *corev1.PodSpec, _ *Change) {
		for container := range manifest.Containers(spec) {
			container.Ports = nil
		}
	},
	DropNodeSelector: func(spec *corev1.PodSpec, c *Change) {
		for _, key := range c.Labels {
			delete(spec.NodeSelector, key)
		}
	},
	DropNodeAffinity: func(spec *corev1.PodSpec, _ *Change) {
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	},
	DropPodAffinity: func(spec *corev1.PodSpec, _ *Change) {
		spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	},
	DropAntiAffinity: func(spec *corev1.PodSpec, _ *Change) {
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	},
	Tolerate: func(spec *corev1.PodSpec, c *Change) {
		for _, taint := range c.Taints {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	},
}

func hardSpread(spec *corev1.PodSpec, key string) *corev1.TopologySpreadConstraint {
	i := slices.IndexFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return isHardSpread(&c, key) })
	if i < 0 {
		return &corev1.TopologySpreadConstraint{} // an earlier change dropped it, so there is nothing to edit
	}
	return &spec.TopologySpreadConstraints[i]
}

// reduceRequests lowers the pod's total. Only the total counts in scheduling, so one container is given all of it.
func reduceRequests(spec *corev1.PodSpec, c *Change) {
	total := quantity.PodRequests(spec, quantity.SumOptions{PodLevel: true})
	for name, less := range c.Resources {
		left := total[name].DeepCopy()
		left.Sub(spec.Overhead[name])
		left.Sub(less)
		for container := range manifest.Containers(spec) {
			replaceRequest(&container.Resources, name, resource.Quantity{})
		}
		first := &spec.Containers[0].Resources
		if first.Requests == nil {
			first.Requests = corev1.ResourceList{}
		}
		first.Requests[name] = left
		if spec.Resources != nil {
			replaceRequest(spec.Resources, name, left)
		}
	}
}

func replaceRequest(resources *corev1.ResourceRequirements, name corev1.ResourceName, amount resource.Quantity) {
	if _, has := resources.Requests[name]; has {
		resources.Requests[name] = amount
	}
}
