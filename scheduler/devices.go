package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// DeviceUse is one device that one claim has.
type DeviceUse struct {
	Device  string         `json:"device"`         // driver/pool/device
	Node    string         `json:"node,omitempty"` // empty if several nodes reach the claim's devices
	Claim   eventlog.Key   `json:"claim"`
	Request string         `json:"request"`
	Pods    []eventlog.Key `json:"pods,omitempty"`
	// ReservedBy is the decision that holds the device until the allocation is observed; 0 from then on.
	ReservedBy  uint64 `json:"reservedBy,omitempty"`
	AdminAccess bool   `json:"adminAccess,omitempty"` // it leaves the device free for other claims
}

// DevicesInUse lists the devices that are allocated or reserved, by node, device and claim.
func DevicesInUse(state *projector.State) []DeviceUse {
	var uses []DeviceUse
	for _, key := range state.Keys(eventlog.KindResourceClaim) {
		first, pods := len(uses), dynamicresources.UsersOf(state, key)
		for allocation, decision := range dynamicresources.AllocationsOf(state, key) {
			for _, r := range allocation.Devices.Results {
				use := DeviceUse{r.Driver + "/" + r.Pool + "/" + r.Device, dynamicresources.OnlyNode(allocation.NodeSelector), key, r.Request, pods, decision, ptr.Deref(r.AdminAccess, false)}
				if !slices.ContainsFunc(uses[first:], func(u DeviceUse) bool { return u.Device == use.Device }) {
					uses = append(uses, use)
				}
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b DeviceUse) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Device, b.Device))
	})
	return uses
}
