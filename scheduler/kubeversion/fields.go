package kubeversion

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodedeclaredfeatures"
)

// laterField is a field that the oldest release's rules do not read.
type laterField struct {
	name   string
	since  string // the first release that reads it by default
	gateOn bool   // whether a gate has an earlier release read it too
	isSet  func(eventlog.Object) bool
}

func laterFields(gates *config.Gates) []laterField {
	return []laterField{
		{name: "status.declaredFeatures", since: "1.36", gateOn: gates.NodeDeclaredFeatures,
			isSet: in(func(n *corev1.Node) bool { return len(n.Status.DeclaredFeatures) > 0 })},
		{name: "the restart rule RestartAllContainers", since: "1.36", gateOn: gates.NodeDeclaredFeatures,
			isSet: inContainer(nodedeclaredfeatures.RestartsAll)},
		{name: "hostNetwork with hostUsers: false", since: "1.36",
			isSet: in(func(p *corev1.Pod) bool { return p.Spec.HostNetwork && p.Spec.HostUsers != nil && !*p.Spec.HostUsers })},
		{name: "bindMountOptions", since: "1.37", isSet: inContainer(nodedeclaredfeatures.HasBindMountOptions)},
		{name: "an image volume", since: "1.36", isSet: in(hasImageVolume)},
		{name: "a resize of spec.resources", since: "1.36", gateOn: gates.InPlacePodLevelResourcesVerticalScaling,
			isSet: in(func(p *corev1.Pod) bool { return p.Spec.Resources != nil && trim.TotalDiffersFromSpec(p) })},
		{name: "a resize in the pod's own status.resources", since: "1.37",
			isSet: in(func(p *corev1.Pod) bool { return p.Spec.Resources == nil && trim.TotalDiffersFromSpec(p) })},
		{name: "preventPodSchedulingIfMissing", since: "1.37", gateOn: gates.VolumeLimitScaling,
			isSet: in(func(d *storagev1.CSIDriver) bool { return isTrue(d.Spec.PreventPodSchedulingIfMissing) })},

		{name: "extendedResourceName", since: "1.36", gateOn: gates.DRAExtendedResource,
			isSet: in(func(c *resourcev1.DeviceClass) bool { return c.Spec.ExtendedResourceName != nil })},
		{name: "a request for a device class", since: "1.36", gateOn: gates.DRAExtendedResource, isSet: inContainer(requestsDeviceClass)},
		{name: "a taint for devices", since: "1.37", gateOn: gates.DRADeviceTaintRules,
			isSet: in(func(*resourcev1.DeviceTaintRule) bool { return true })},
		{name: "sharedCounters or perDeviceNodeSelection", since: "1.36", gateOn: gates.DRAPartitionableDevices,
			isSet: in(func(s *resourcev1.ResourceSlice) bool {
				return len(s.Spec.SharedCounters) > 0 || isTrue(s.Spec.PerDeviceNodeSelection)
			})},
		{name: "allowMultipleAllocations", since: "1.36", gateOn: gates.DRAConsumableCapacity,
			isSet: inDevice(func(d resourcev1.Device) bool { return isTrue(d.AllowMultipleAllocations) })},
		{name: "capacity requests or distinctAttribute", since: "1.36", gateOn: gates.DRAConsumableCapacity, isSet: in(consumesCapacity)},
		{name: "bindingConditions or bindsToNode", since: "1.36", gateOn: gates.DRADeviceBindingConditions,
			isSet: inDevice(func(d resourcev1.Device) bool { return len(d.BindingConditions) > 0 || isTrue(d.BindsToNode) })},
	}
}

// UnreadFields warns of the fields that only a later release reads, once for each field.
type UnreadFields struct {
	release string
	unseen  []laterField
}

// NewUnreadFields looks for the fields that a configuration's release and gates leave unread.
func NewUnreadFields(c *config.Config) *UnreadFields {
	isRead := func(f laterField) bool { return f.gateOn || config.Reached(c.Release, f.since) }
	return &UnreadFields{release: c.Release, unseen: slices.DeleteFunc(laterFields(&c.Gates), isRead)}
}

// Done reports whether there is nothing left to warn of.
func (u *UnreadFields) Done() bool { return len(u.unseen) == 0 }

// Check returns a warning for each such field that the object is the first to have.
func (u *UnreadFields) Check(object eventlog.Object) (warnings []string) {
	u.unseen = slices.DeleteFunc(u.unseen, func(f laterField) bool {
		if !f.isSet(object) {
			return false
		}
		kind, _ := eventlog.KindOf(object)
		key := eventlog.KeyOf(object)
		warnings = append(warnings, fmt.Sprintf("%s %s has %s, which the rules of Kubernetes %s do not read; those of --kubernetes %s do",
			kind, key, f.name, u.release, f.since))
		return true
	})
	return warnings
}

// in makes a test of one kind into a test of any object.
func in[T eventlog.Object](test func(T) bool) func(eventlog.Object) bool {
	return func(object eventlog.Object) bool {
		typed, ok := object.(T)
		return ok && test(typed)
	}
}

func inContainer(test func(corev1.Container) bool) func(eventlog.Object) bool {
	return in(func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.InitContainers, test) || slices.ContainsFunc(pod.Spec.Containers, test)
	})
}

func inDevice(test func(resourcev1.Device) bool) func(eventlog.Object) bool {
	return in(func(slice *resourcev1.ResourceSlice) bool { return slices.ContainsFunc(slice.Spec.Devices, test) })
}

func isTrue(b *bool) bool { return b != nil && *b }

func hasImageVolume(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Image != nil })
}

func requestsDeviceClass(c corev1.Container) bool {
	for name := range c.Resources.Requests {
		if strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix) {
			return true
		}
	}
	return false
}

func consumesCapacity(claim *resourcev1.ResourceClaim) bool {
	for _, request := range claim.Spec.Devices.Requests {
		inAlternative := slices.ContainsFunc(request.FirstAvailable, func(r resourcev1.DeviceSubRequest) bool { return r.Capacity != nil })
		if inAlternative || request.Exactly != nil && request.Exactly.Capacity != nil {
			return true
		}
	}
	return slices.ContainsFunc(claim.Spec.Devices.Constraints, func(c resourcev1.DeviceConstraint) bool { return c.DistinctAttribute != nil })
}
