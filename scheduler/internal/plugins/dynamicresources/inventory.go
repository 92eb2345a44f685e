package dynamicresources

import (
	"iter"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// inventory is the devices in use, kept up to date claim by claim.
type inventory struct {
	version uint64                                 // of the cluster's claims
	holders map[structured.DeviceID][]eventlog.Key // one claim, unless another scheduler erred
	held    map[eventlog.Key][]structured.DeviceID
}

func inventoryOf(c *cluster.Cluster) *inventory {
	inv := cluster.Derive(c, "", func() *inventory { return &inventory{} })
	changed, known := c.ChangedSince(eventlog.KindResourceClaim, inv.version)
	if !known || inv.held == nil {
		inv.holders, inv.held = map[structured.DeviceID][]eventlog.Key{}, map[eventlog.Key][]structured.DeviceID{}
		changed = c.State.Keys(eventlog.KindResourceClaim)
	}
	for _, key := range changed {
		inv.update(c.State, key)
	}
	inv.version = c.Version(eventlog.KindResourceClaim)
	return inv
}

func (inv *inventory) update(state *projector.State, key eventlog.Key) {
	for _, id := range inv.held[key] {
		if inv.holders[id] = slices.DeleteFunc(inv.holders[id], func(k eventlog.Key) bool { return k == key }); len(inv.holders[id]) == 0 {
			delete(inv.holders, id)
		}
	}
	delete(inv.held, key)
	for allocation := range AllocationsOf(state, key) {
		for _, r := range allocation.Devices.Results {
			id := structured.MakeDeviceID(r.Driver, r.Pool, r.Device)
			if !ptr.Deref(r.AdminAccess, false) && !slices.Contains(inv.held[key], id) {
				inv.holders[id], inv.held[key] = append(inv.holders[id], key), append(inv.held[key], id)
			}
		}
	}
}

func (inv *inventory) inUse(id structured.DeviceID) bool { return len(inv.holders[id]) > 0 }

// appendUsed appends one byte for each device that the node reaches: 1 if it is in use.
func (inv *inventory) appendUsed(used []byte, o *offer) []byte {
	for _, s := range o.reached {
		for _, id := range s.ids {
			if inv.inUse(id) {
				used = append(used, 1)
			} else {
				used = append(used, 0)
			}
		}
	}
	return used
}

// AllocationsOf yields a claim's allocation with 0, and then each that an open decision reserves, with that decision.
func AllocationsOf(state *projector.State, key eventlog.Key) iter.Seq2[*resourcev1.AllocationResult, uint64] {
	return func(yield func(*resourcev1.AllocationResult, uint64) bool) {
		value := projector.As[*resourcev1.ResourceClaim](state.Get(eventlog.KindResourceClaim, key))
		if value != nil && value.Status.Allocation != nil && !yield(value.Status.Allocation, 0) {
			return
		}
		for _, open := range state.Holders(eventlog.KindResourceClaim, key) {
			for _, choice := range open.Claims {
				if choice.Claim.Key != key || len(choice.Allocation) == 0 {
					continue
				}
				// What cannot be read cannot be written either, so it takes no device.
				var allocation resourcev1.AllocationResult
				if allocation.Unmarshal(choice.Allocation) == nil && !yield(&allocation, open.Seq) {
					return
				}
			}
		}
	}
}
