package dynamicresources

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// HeldTwice counts the devices that the API server shows as allocated to more than one claim.
func HeldTwice(c *cluster.Cluster) int {
	devices := 0
	for device, holders := range inventoryOf(c).holders {
		if len(holders) < 2 {
			continue
		}
		owners := 0
		for _, claim := range holders {
			if ownsWhole(c.State, claim, device) {
				owners++
			}
		}
		if owners > 1 {
			devices++
		}
	}
	return devices
}

// ownsWhole reports whether a claim's status gives it a device for itself. It is false for a reservation
// that is not written yet, and for admin access and a share of a device, which are meant to overlap.
func ownsWhole(state *projector.State, key eventlog.Key, device structured.DeviceID) bool {
	claim := projector.As[*resourcev1.ResourceClaim](state.Get(eventlog.KindResourceClaim, key))
	if claim == nil || claim.Status.Allocation == nil {
		return false
	}
	return slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool {
		return structured.MakeDeviceID(r.Driver, r.Pool, r.Device) == device && r.ShareID == nil && !ptr.Deref(r.AdminAccess, false)
	})
}
