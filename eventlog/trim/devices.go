package trim

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func trimDeviceClass(class *resourcev1.DeviceClass, meta metav1.ObjectMeta) *resourcev1.DeviceClass {
	kept := &resourcev1.DeviceClass{ObjectMeta: meta, Spec: resourcev1.DeviceClassSpec{
		Selectors: class.Spec.Selectors, ExtendedResourceName: class.Spec.ExtendedResourceName,
	}}
	for _, config := range class.Spec.Config {
		kept.Spec.Config = append(kept.Spec.Config, resourcev1.DeviceClassConfiguration{DeviceConfiguration: trimConfig(config.DeviceConfiguration)})
	}
	return kept
}

// trimConfig keeps the fact that a driver is configured, which tells the binder
// to fetch the parameters before it writes an allocation.
func trimConfig(config resourcev1.DeviceConfiguration) resourcev1.DeviceConfiguration {
	if config.Opaque == nil {
		return resourcev1.DeviceConfiguration{}
	}
	return resourcev1.DeviceConfiguration{Opaque: &resourcev1.OpaqueDeviceConfiguration{Driver: config.Opaque.Driver}}
}

func trimClaimSpec(spec *resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	kept := resourcev1.DeviceClaim{Requests: spec.Devices.Requests, Constraints: spec.Devices.Constraints}
	for _, config := range spec.Devices.Config {
		kept.Config = append(kept.Config, resourcev1.DeviceClaimConfiguration{
			Requests: config.Requests, DeviceConfiguration: trimConfig(config.DeviceConfiguration),
		})
	}
	return resourcev1.ResourceClaimSpec{Devices: kept}
}

func trimResourceClaim(claim *resourcev1.ResourceClaim, meta metav1.ObjectMeta) *resourcev1.ResourceClaim {
	if slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
		meta.Finalizers = []string{resourcev1.Finalizer}
	}
	kept := &resourcev1.ResourceClaim{
		ObjectMeta: meta,
		Spec:       trimClaimSpec(&claim.Spec),
		Status:     resourcev1.ResourceClaimStatus{ReservedFor: claim.Status.ReservedFor},
	}
	if allocation := claim.Status.Allocation; allocation != nil {
		kept.Status.Allocation = &resourcev1.AllocationResult{
			Devices:             resourcev1.DeviceAllocationResult{Results: allocation.Devices.Results},
			NodeSelector:        allocation.NodeSelector,
			AllocationTimestamp: allocation.AllocationTimestamp,
		}
	}
	for i := range claim.Status.Devices {
		device := &claim.Status.Devices[i]
		kept.Status.Devices = append(kept.Status.Devices, resourcev1.AllocatedDeviceStatus{
			Driver: device.Driver, Pool: device.Pool, Device: device.Device, ShareID: device.ShareID, Conditions: trimConditions(device.Conditions),
		})
	}
	return kept
}

func trimClaimTemplate(template *resourcev1.ResourceClaimTemplate, meta metav1.ObjectMeta) *resourcev1.ResourceClaimTemplate {
	return &resourcev1.ResourceClaimTemplate{ObjectMeta: meta, Spec: resourcev1.ResourceClaimTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Spec.Labels},
		Spec:       trimClaimSpec(&template.Spec.Spec),
	}}
}

// trimResourceSlice keeps devices whole, since a CEL selector may read any part of one.
// It copies them because marshalling a quantity caches its text inside it.
func trimResourceSlice(slice *resourcev1.ResourceSlice, meta metav1.ObjectMeta) *resourcev1.ResourceSlice {
	spec := slice.Spec.DeepCopy()
	return &resourcev1.ResourceSlice{ObjectMeta: meta, Spec: resourcev1.ResourceSliceSpec{
		Driver:                 spec.Driver,
		Pool:                   spec.Pool,
		NodeName:               spec.NodeName,
		NodeSelector:           spec.NodeSelector,
		AllNodes:               spec.AllNodes,
		PerDeviceNodeSelection: spec.PerDeviceNodeSelection,
		Devices:                spec.Devices,
		SharedCounters:         spec.SharedCounters,
		SkipNodeOperations:     spec.SkipNodeOperations,
	}}
}

func trimTaintRule(rule *resourcev1.DeviceTaintRule, meta metav1.ObjectMeta) *resourcev1.DeviceTaintRule {
	return &resourcev1.DeviceTaintRule{ObjectMeta: meta, Spec: resourcev1.DeviceTaintRuleSpec{
		DeviceSelector: rule.Spec.DeviceSelector, Taint: rule.Spec.Taint,
	}}
}
