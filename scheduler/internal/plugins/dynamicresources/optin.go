package dynamicresources

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// optInLabel, with the value "true" on a DeviceClass, says that no other scheduler allocates that class's devices.
const optInLabel = "berth/allocate"

// Refuse keeps Berth away from devices that kube-scheduler may be allocating. The API server does not check
// that a device is free, and both schedulers take the first free one, so they would give it to two claims.
//
// Every alternative of a request counts: passing one over would give the pod its second choice in silence.
func (*plugin) Refuse(in framework.Input) (eventlog.Refusal, string) {
	if len(in.Pod.Value.Spec.ResourceClaims) == 0 {
		return 0, ""
	}
	if !in.Cluster.Behaviours.DeviceClassesOptIn || !in.Cluster.BesideDefaultScheduler() {
		return 0, ""
	}
	for _, option := range pendingRequests(in) {
		class := projector.Find[*resourcev1.DeviceClass](in.Cluster.State, eventlog.KindDeviceClass, "", option.DeviceClassName)
		if class == nil {
			continue // PreFilter reports a missing class, in kube-scheduler's words
		}
		if class.Labels[optInLabel] != "true" {
			return eventlog.RefusalDeviceClass, notOptedIn(class.Name)
		}
	}
	return 0, ""
}

func notOptedIn(class string) string {
	return fmt.Sprintf("Berth does not allocate from device class %s, because another scheduler could give out the same devices. "+
		"If only Berth's pods use those devices, label the class %s=true; otherwise leave this pod to the default scheduler", class, optInLabel)
}
