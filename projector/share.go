package projector

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
)

// Decoded objects never change, so those that are alike can share their maps, slices and strings.
// That saves much of a large cluster's memory, and no reader can tell the difference.

// shared returns a string that is equal to own. If it can, it returns other, so that own's bytes can be freed.
func shared[T ~string](own, other T) T {
	if own == other {
		return other
	}
	return own
}

// shareNames makes a decoded object use the strings that it is filed under.
func shareNames(value eventlog.Object, ref eventlog.Ref) {
	value.SetNamespace(shared(value.GetNamespace(), ref.Namespace))
	value.SetName(shared(value.GetName(), ref.Name))
	value.SetUID(shared(value.GetUID(), ref.UID))
}

// shareMetadata makes a pod use the labels and the owners of another, where they are equal.
func shareMetadata(pod, other *corev1.Pod) {
	if len(pod.Labels) > 0 && maps.Equal(pod.Labels, other.Labels) {
		pod.Labels = other.Labels
	}
	if len(pod.OwnerReferences) > 0 && reflect.DeepEqual(pod.OwnerReferences, other.OwnerReferences) {
		pod.OwnerReferences = other.OwnerReferences
	}
}

// podStatus is the status that was decoded last. Pods that are created or bound one after another mostly have equal ones.
type podStatus struct {
	raw   string
	value corev1.PodStatus
}

// decode fills in a status, which must be zero.
func (last *podStatus) decode(raw string, status *corev1.PodStatus) error {
	if raw == last.raw {
		*status = last.value
		return nil
	}
	if err := status.Unmarshal([]byte(raw)); err != nil {
		return err
	}
	*last = podStatus{raw: raw, value: *status}
	return nil
}

// maxNodeSizes bounds a lastNodes.
const maxNodeSizes = 256

// lastNodes remembers, for each size of node, the one that was decoded last.
type lastNodes map[nodeSize]*corev1.Node

type nodeSize struct{ cpu, memory resource.Quantity }

// share makes a node use the resources, conditions, taints and label strings of the last one of its size, where they are equal.
func (known lastNodes) share(node *corev1.Node) {
	status := &node.Status
	size := nodeSize{cpu: status.Allocatable[corev1.ResourceCPU], memory: status.Allocatable[corev1.ResourceMemory]}
	if other := known[size]; other != nil {
		if maps.Equal(status.Allocatable, other.Status.Allocatable) {
			status.Allocatable = other.Status.Allocatable
		}
		if slices.Equal(status.Conditions, other.Status.Conditions) {
			status.Conditions = other.Status.Conditions
		}
		if slices.Equal(node.Spec.Taints, other.Spec.Taints) {
			node.Spec.Taints = other.Spec.Taints
		}
		shareLabelStrings(node.Labels, other.Labels)
	} else if len(known) == maxNodeSizes {
		clear(known)
	}
	known[size] = node
}

// shareLabelStrings is for labels whose map cannot be shared, as a node's cannot, because one of them is its name.
// It relies on an assignment to a map replacing the key's string as well as the value's.
func shareLabelStrings(labels, other map[string]string) {
	for name, value := range other {
		if own, ok := labels[name]; ok {
			labels[name] = shared(own, value)
		}
	}
}
