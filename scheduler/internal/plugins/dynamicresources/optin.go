package dynamicresources

import (
	"fmt"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// optInLabel, with the value "true" on a DeviceClass, says that no other scheduler allocates that class's devices.
const optInLabel = "berth/allocate"

// Refuse keeps Berth away from devices that kube-scheduler may be allocating. The API server does not check
// that a device is free, and both schedulers take the first free one, so they would give it to two claims.
//
// Every alternative of a request counts: passing one over would give the pod its second choice in silence.
// A pod's extended resource is refused only if no node has it from a device plugin. If one has, the filter keeps the pod to such nodes.
func (*plugin) Refuse(in framework.Input) (eventlog.Refusal, string) {
	if !in.Cluster.MayNeedDevices(in.Pod) || !classesOptIn(in.Cluster) {
		return 0, ""
	}
	for _, option := range pendingRequests(in) {
		class := in.Cluster.State.Get(eventlog.KindDeviceClass, eventlog.Key{Name: option.DeviceClassName})
		if class == nil {
			continue // PreFilter reports a missing class, in kube-scheduler's words
		}
		if !mayAllocateFrom(in.Cluster, class) {
			return eventlog.RefusalDeviceClass, notOptedIn(class.Name)
		}
	}
	for _, resource := range extendedResourcesOf(in) {
		if !mayAllocateFrom(in.Cluster, resource.class) && supplyOf(in.Cluster, resource.name) == (resourceSupply{byClass: true}) {
			return eventlog.RefusalDeviceClass, notOptedIn(resource.class.Name)
		}
	}
	return 0, ""
}

func classesOptIn(c *cluster.Cluster) bool {
	return c.Behaviours.DeviceClassesOptIn && c.BesideDefaultScheduler()
}

func mayAllocateFrom(c *cluster.Cluster, class *projector.Object) bool {
	return !classesOptIn(c) || class.Value().GetLabels()[optInLabel] == "true"
}

func notOptedIn(class string) string {
	return fmt.Sprintf("Berth does not allocate from device class %s, because another scheduler could give out the same devices. "+
		"If only Berth's pods use those devices, label the class %s=true; otherwise leave this pod to the default scheduler", class, optInLabel)
}
