package scheduler

import (
	"cmp"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// DeviceUse is one device that is allocated to one claim, or reserved for it.
type DeviceUse struct {
	Device  string         `json:"device"`         // driver/pool/device
	Node    string         `json:"node,omitempty"` // empty if several nodes reach the claim's devices
	Claim   eventlog.Key   `json:"claim"`
	Request string         `json:"request"`
	Pods    []eventlog.Key `json:"pods,omitempty"`
	// ReservedBy is the decision that holds the device until the allocation is observed. From then on it is 0.
	ReservedBy  uint64 `json:"reservedBy,omitempty"`
	AdminAccess bool   `json:"adminAccess,omitempty"` // it leaves the device free for other claims
	// Share is set if the claim has only a share of the device, and Consumed says how large that is.
	Share    types.UID                                      `json:"share,omitempty"`
	Consumed map[resourcev1.QualifiedName]resource.Quantity `json:"consumed,omitempty"`
}

// DevicesInUse lists the devices that are allocated or reserved, sorted by node, device and claim.
func DevicesInUse(state *projector.State) (uses []DeviceUse) {
	for _, claim := range state.ResourceClaims() {
		pods := dynamicresources.UsersOf(state, claim)
		// A claim can have a device both observed and still reserved. It is listed once.
		listed := map[string]bool{}
		for allocation, decision := range dynamicresources.AllocationsOf(state, claim) {
			for _, result := range allocation.Devices.Results {
				device := result.Driver + "/" + result.Pool + "/" + result.Device
				share := ptr.Deref(result.ShareID, "")
				id := device + "/" + string(share)
				if listed[id] {
					continue
				}
				listed[id] = true
				uses = append(uses, DeviceUse{
					Device:      device,
					Node:        dynamicresources.OnlyNode(allocation.NodeSelector),
					Claim:       claim,
					Request:     result.Request,
					Pods:        pods,
					ReservedBy:  decision,
					AdminAccess: ptr.Deref(result.AdminAccess, false),
					Share:       share,
					Consumed:    result.ConsumedCapacity,
				})
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b DeviceUse) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Device, b.Device))
	})
	return uses
}
