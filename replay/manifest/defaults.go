package manifest

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

// complete gives an object the defaults that bear on scheduling, and returns what is wrong with it.
func (a *admission) complete(e *entry) field.ErrorList {
	c := &checker{problems: checkMetadata(e)}
	switch o := e.object.(type) {
	case *corev1.Pod:
		a.completePod(c, o)
	case *corev1.Node:
		a.completeNode(c, e, o)
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.PersistentVolume:
		completeVolume(c, o)
	case *corev1.PersistentVolumeClaim:
		a.completeVolumeClaim(c, o)
	case *storagev1.StorageClass:
		setDefault(&o.VolumeBindingMode, storagev1.VolumeBindingImmediate)
		oneOf(c, field.NewPath("volumeBindingMode"), *o.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
		c.require(field.NewPath("provisioner"), o.Provisioner != "")
	case *storagev1.CSIDriver:
		setDefault(&o.Spec.StorageCapacity, false)
	case *storagev1.CSIStorageCapacity:
		c.labelSelector(field.NewPath("nodeTopology"), o.NodeTopology)
	case *schedulingv1.PriorityClass:
		setDefault(&o.PreemptionPolicy, corev1.PreemptLowerPriority)
		oneOf(c, field.NewPath("preemptionPolicy"), *o.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
		if system, ok := systemPriorities[o.Name]; o.Value > highestUserPriority && (!ok || system != o.Value) {
			c.invalid(field.NewPath("value"), o.Value, "must be at most 1000000000")
		}
	case *schedulingv1beta1.PodGroup:
		a.completeGroup(c, o)
	case *podgroup.CoschedulingPodGroup:
		checkCustomGroup(c, &o.Spec)
	case *podgroup.VolcanoPodGroup:
		checkCustomGroup(c, &o.Spec)
	case *policyv1.PodDisruptionBudget:
		checkBudget(c, o)
	case *corev1.ReplicationController:
		if len(o.Spec.Selector) == 0 && o.Spec.Template != nil {
			o.Spec.Selector = o.Spec.Template.Labels
		}
	case *resourcev1.ResourceClaim:
		completeDeviceRequests(c, specPath, &o.Spec)
	case *resourcev1.ResourceClaimTemplate:
		completeDeviceRequests(c, specPath.Child("spec"), &o.Spec.Spec)
	case *resourcev1.ResourceSlice:
		c.require(specPath.Child("driver"), o.Spec.Driver != "")
		c.require(specPath.Child("pool", "name"), o.Spec.Pool.Name != "")
		c.within(specPath.Child("pool", "resourceSliceCount"), o.Spec.Pool.ResourceSliceCount, 1, noLimit)
		checkCapacityRanges(c, o)
	}
	return c.problems
}

func (a *admission) completeNode(c *checker, e *entry, node *corev1.Node) {
	c.quantities(statusPath.Child("capacity"), node.Status.Capacity)
	c.quantities(statusPath.Child("allocatable"), node.Status.Allocatable)
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	if _, ok := node.Status.Allocatable[corev1.ResourcePods]; !ok {
		a.notes.add(e, "status.allocatable has no pods, so no pod fits on this node")
	}
	for i, taint := range node.Spec.Taints {
		path := specPath.Child("taints").Index(i)
		c.require(path.Child("key"), taint.Key != "")
		c.plain(path, taint.Key, taint.Value)
		oneOf(c, path.Child("effect"), taint.Effect, taintEffects...)
	}
}

// checkCapacityRanges refuses the ranges by which the allocator could not round a request.
func checkCapacityRanges(c *checker, slice *resourcev1.ResourceSlice) {
	for i := range slice.Spec.Devices {
		capacities := slice.Spec.Devices[i].Capacity
		for _, name := range slices.Sorted(maps.Keys(capacities)) {
			policy := capacities[name].RequestPolicy
			if policy == nil || policy.ValidRange == nil {
				continue
			}
			path := specPath.Child("devices").Index(i).Child("capacity").Key(string(name)).Child("requestPolicy", "validRange")
			c.require(path.Child("min"), policy.ValidRange.Min != nil)
			if step := policy.ValidRange.Step; step != nil && (step.Sign() <= 0 || step.CmpInt64(math.MaxInt64) > 0) {
				c.invalid(path.Child("step"), step.String(), "must be above 0, and fit in 64 bits")
			}
		}
	}
}

func completeDeviceRequests(c *checker, spec *field.Path, claim *resourcev1.ResourceClaimSpec) {
	for i := range claim.Devices.Requests {
		request := &claim.Devices.Requests[i]
		path := spec.Child("devices", "requests").Index(i)
		c.require(path.Child("name"), request.Name != "")
		if (request.Exactly == nil) == (len(request.FirstAvailable) == 0) {
			c.invalid(path, request.Name, "must have either exactly or firstAvailable")
		}
		exact := request.Exactly
		if exact != nil {
			completeDeviceCount(c, path.Child("exactly"), exact.DeviceClassName, &exact.AllocationMode, &exact.Count)
		}
		for j := range request.FirstAvailable {
			option := &request.FirstAvailable[j]
			completeDeviceCount(c, path.Child("firstAvailable").Index(j), option.DeviceClassName, &option.AllocationMode, &option.Count)
		}
	}
}

func completeDeviceCount(c *checker, path *field.Path, class string, mode *resourcev1.DeviceAllocationMode, count *int64) {
	c.require(path.Child("deviceClassName"), class != "")
	*mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount)
	oneOf(c, path.Child("allocationMode"), *mode, resourcev1.DeviceAllocationModeExactCount, resourcev1.DeviceAllocationModeAll)
	if *mode == resourcev1.DeviceAllocationModeExactCount {
		*count = cmp.Or(*count, 1)
		c.within(path.Child("count"), *count, 1, noLimit)
	}
}

func setDefault[T any](target **T, value T) {
	if *target == nil {
		*target = &value
	}
}
