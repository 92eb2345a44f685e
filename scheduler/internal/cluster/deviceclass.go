package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// servingClasses has the DeviceClass that serves each extended resource.
type servingClasses map[corev1.ResourceName]*projector.Object

// ServingClass returns the DeviceClass whose devices stand for a resource on the nodes that have none of it, or nil.
func (c *Cluster) ServingClass(name corev1.ResourceName) *projector.Object {
	if !c.Behaviours.DRAExtendedResource || IsBasic(name) {
		return nil
	}
	return Derive(c, "", c.servingClasses, eventlog.KindDeviceClass)[name]
}

// servingClasses gives a name that two classes ask for to the newer one, and on a tie to the first by name.
func (c *Cluster) servingClasses() servingClasses {
	classes := servingClasses{}
	for class := range c.State.Objects(eventlog.KindDeviceClass) {
		created := class.Value().GetCreationTimestamp()
		for _, name := range ServedNames(class) {
			if other := classes[name]; other == nil || created.After(other.Value().GetCreationTimestamp().Time) {
				classes[name] = class
			}
		}
	}
	return classes
}

// ServedNames returns the extended resources that a DeviceClass offers to serve. The class may be nil.
func ServedNames(class *projector.Object) []corev1.ResourceName {
	value := projector.As[*resourcev1.DeviceClass](class)
	if value == nil {
		return nil
	}
	names := []corev1.ResourceName{corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix + value.Name)}
	if name := value.Spec.ExtendedResourceName; name != nil && config.IsExtendedResource(corev1.ResourceName(*name)) {
		names = append(names, corev1.ResourceName(*name))
	}
	return names
}

// MayNeedDevices reports whether a pod has ResourceClaims, or requests a resource that a DeviceClass serves.
func (c *Cluster) MayNeedDevices(pod *Pod) bool {
	if len(pod.Value.Spec.ResourceClaims) > 0 {
		return true
	}
	return c.Behaviours.DRAExtendedResource && c.State.Len(eventlog.KindDeviceClass) > 0 &&
		slices.ContainsFunc(pod.Shape.Usage.Request, func(a Amount) bool { return c.ServingClass(a.Name) != nil })
}

// ServesRequestOf reports whether a change is to a DeviceClass that offers, or offered, a resource that the pod requests.
func (c *Change) ServesRequestOf(pod *Pod) bool {
	if c.Kind != eventlog.KindDeviceClass {
		return false
	}
	names := append(ServedNames(c.Old), ServedNames(c.New)...)
	return slices.ContainsFunc(names, func(name corev1.ResourceName) bool { return pod.Shape.Usage.Get(name) > 0 })
}
