package compare

import (
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// feature is something that is drawn only from some release on. It is added to a finished scenario, so that a new
// feature leaves the scenarios of older releases as they were.
type feature struct {
	name  string
	since string
	draw  func(*scenario)

	// One of these two proves that a run reached the feature. Either an answer of kube-scheduler shows this text,
	shows string
	// or Berth stops agreeing with one when the feature is erased from every object.
	erase func(runtime.Object)
}

var features = []feature{
	{name: "declared features", since: "1.35", draw: (*scenario).addDeclaredFeatures, erase: editing(func(node *corev1.Node) {
		node.Status.DeclaredFeatures = nil
	})},
	{name: "missing CSI drivers", since: "1.35", draw: (*scenario).removeCSIDrivers, shows: "CSI driver is not installed"},
	{name: "storage capacity scoring", since: "1.35", draw: (*scenario).addNodeCapacities, shows: " VolumeBinding"},
	{name: "ranked requests", since: "1.35", draw: (*scenario).addRankedRequests, shows: " DynamicResources"},
	{name: "Gt and Lt tolerations", since: "1.35", draw: (*scenario).addComparingTolerations, erase: editing(func(pod *corev1.Pod) {
		for i, toleration := range pod.Spec.Tolerations {
			if toleration.Key == numericTaint {
				pod.Spec.Tolerations[i] = corev1.Toleration{Key: "unused", Operator: corev1.TolerationOpExists}
			}
		}
	})},
	{name: "container resizes", since: "1.35", draw: (*scenario).addContainerResizes, erase: editing(func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = nil
		pod.Status.InitContainerStatuses = nil
	})},
	{name: "pod-level resizes", since: "1.35", draw: (*scenario).addPodResizes, erase: editing(func(pod *corev1.Pod) {
		pod.Status.Resources = nil
		pod.Status.AllocatedResources = nil
	})},
	{name: "several budgets on one pod", since: "1.35", draw: (*scenario).addOverlappingBudget, erase: editing(func(budget *policyv1.PodDisruptionBudget) {
		if budget.Name == overlappingBudget {
			budget.Spec.Selector = nil
		}
	})},
	{name: "image volumes", since: "1.36", draw: (*scenario).addImageVolumes, erase: editing(func(pod *corev1.Pod) {
		for _, volume := range pod.Spec.Volumes {
			if volume.Image != nil {
				volume.Image.Reference = "example/unseen:1"
			}
		}
	})},
	{name: "extended resources", since: "1.36", draw: (*scenario).addExtendedResources, erase: editing(func(class *resourcev1.DeviceClass) {
		class.Spec.ExtendedResourceName = nil
	})},
	{name: "partitions", since: "1.36", draw: (*scenario).addPartitions, erase: editingDevices(func(device *resourcev1.Device) {
		device.ConsumesCounters = nil
	})},
	{name: "invalid pools", since: "1.36", draw: (*scenario).breakPool, shows: "invalid resource pools"},
	{name: "shared capacity", since: "1.36", draw: (*scenario).addSharedDevices, erase: editingDevices(func(device *resourcev1.Device) {
		device.AllowMultipleAllocations = nil
	})},
	{name: "binding conditions", since: "1.36", draw: (*scenario).addBindingConditions, erase: editing(func(claim *resourcev1.ResourceClaim) {
		claim.Status.Devices = nil
	})},
	{name: "device taints", since: "1.36", draw: (*scenario).addDeviceTaints, erase: editingDevices(func(device *resourcev1.Device) {
		device.Taints = nil
	})},
	{name: "device taint rules", since: "1.37", draw: (*scenario).addDeviceTaintRules, erase: editing(func(rule *resourcev1.DeviceTaintRule) {
		rule.Spec.DeviceSelector = nil
	})},
}

func featuresOf(release string) []feature {
	var found []feature
	for _, f := range features {
		if config.Reached(release, f.since) {
			found = append(found, f)
		}
	}
	return found
}

// optionalGates lists, as --feature-gates takes them, the gates that every other seed turns on in both schedulers.
// The API server always has them on, and also those that only let a pod ask for a feature of its node.
func optionalGates(release string) (schedulers, apiServer string) {
	if !config.Reached(release, "1.35") {
		return "", ""
	}
	gates := []string{
		"TaintTolerationComparisonOperators=true", "NodeDeclaredFeatures=true", "VolumeLimitScaling=true",
		"StorageCapacityScoring=true", "InPlacePodLevelResourcesVerticalScaling=true",
	}
	schedulers = strings.Join(gates, ",")
	gates = append(gates, "RestartAllContainersOnContainerExits=true", "UserNamespacesHostNetworkSupport=true")
	if config.Reached(release, "1.37") {
		gates = append(gates, "VolumeBindMountOptions=true")
	}
	return schedulers, strings.Join(gates, ",")
}

func editing[T runtime.Object](edit func(T)) func(runtime.Object) {
	return func(object runtime.Object) {
		if typed, ok := object.(T); ok {
			edit(typed)
		}
	}
}

func editingDevices(edit func(*resourcev1.Device)) func(runtime.Object) {
	return editing(func(slice *resourcev1.ResourceSlice) {
		for i := range slice.Spec.Devices {
			edit(&slice.Spec.Devices[i])
		}
	})
}

// each yields the scenario's objects of one type. The probes are not among them.
func each[T runtime.Object](s *scenario) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, object := range s.objects {
			typed, ok := object.(T)
			if ok && !yield(typed) {
				return
			}
		}
	}
}
