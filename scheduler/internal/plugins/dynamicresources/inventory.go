package dynamicresources

import (
	"hash/crc32"
	"iter"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// inventory knows which devices are in use. It is kept up to date claim by claim.
type inventory struct {
	version uint64                                 // of the cluster's claims
	holders map[structured.DeviceID][]eventlog.Key // one claim, unless another scheduler erred
	held    map[eventlog.Key][]structured.DeviceID

	slices *sliceIndex    // from which bySlot was made; nil until a filter needs it
	bySlot []*nodeDevices // nil where a device has been taken or freed since
}

// nodeDevices is a node's slices, with which of their devices are in use. It never changes.
type nodeDevices struct {
	*nodeSlices
	name string
	slot int
	used string // a byte for each of ids, which is 1 if the device is in use
	// supply is a checksum that changes when a device is taken or freed, or a slice goes or comes within reach.
	// It is the same for like nodes, and so costs the log next to nothing.
	supply uint32
}

func inventoryOf(c *cluster.Cluster) *inventory {
	inv := cluster.Derive(c, "", func() *inventory { return &inventory{} })
	changed, known := c.ChangedSince(eventlog.KindResourceClaim, inv.version)
	if !known || inv.held == nil {
		*inv = inventory{holders: map[structured.DeviceID][]eventlog.Key{}, held: map[eventlog.Key][]structured.DeviceID{}}
		changed = c.State.Keys(eventlog.KindResourceClaim)
	}
	for i, key := range changed {
		if i == 0 || key != changed[i-1] {
			inv.update(c, key)
		}
	}
	inv.version = c.Version(eventlog.KindResourceClaim)
	return inv
}

func (inv *inventory) update(c *cluster.Cluster, key eventlog.Key) {
	for _, id := range inv.held[key] {
		inv.holders[id] = slices.DeleteFunc(inv.holders[id], func(holder eventlog.Key) bool { return holder == key })
		if len(inv.holders[id]) == 0 {
			delete(inv.holders, id)
		}
		inv.forgetNodesOf(c, id)
	}
	delete(inv.held, key)
	for allocation := range AllocationsOf(c.State, key) {
		for _, r := range allocation.Devices.Results {
			id := structured.MakeDeviceID(r.Driver, r.Pool, r.Device)
			if !ptr.Deref(r.AdminAccess, false) && !slices.Contains(inv.held[key], id) {
				inv.holders[id] = append(inv.holders[id], key)
				inv.held[key] = append(inv.held[key], id)
				inv.forgetNodesOf(c, id)
			}
		}
	}
}

// forgetNodesOf drops the nodeDevices of every node that may reach a device.
func (inv *inventory) forgetNodesOf(c *cluster.Cluster, id structured.DeviceID) {
	if len(inv.bySlot) == 0 {
		return
	}
	pool := inv.slices.pools[poolID{driver: id.Driver.String(), name: id.Pool.String()}]
	if pool == nil {
		return
	}
	for _, s := range pool.slices {
		name := ptr.Deref(s.Spec.NodeName, "")
		if name == "" {
			inv.bySlot = nil
		} else if node := c.Node(name); node != nil && node.Slot < len(inv.bySlot) {
			inv.bySlot[node.Slot] = nil
		}
	}
}

func (inv *inventory) inUse(id structured.DeviceID) bool { return len(inv.holders[id]) > 0 }

// useSlices must be given the current slices before devicesOf is called.
func (inv *inventory) useSlices(index *sliceIndex) {
	if inv.slices != index {
		inv.slices = index
		inv.bySlot = nil
	}
}

func (inv *inventory) devicesOf(node *cluster.Node) *nodeDevices {
	for len(inv.bySlot) <= node.Slot {
		inv.bySlot = append(inv.bySlot, nil)
	}
	if kept := inv.bySlot[node.Slot]; kept != nil && kept.object == node.Object {
		return kept
	}
	devices := &nodeDevices{nodeSlices: inv.slices.slicesOf(node), name: node.Name, slot: node.Slot}
	used := make([]byte, len(devices.ids))
	for i, id := range devices.ids {
		if inv.inUse(id) {
			used[i] = 1
		}
	}
	devices.used = string(used)
	devices.supply = crc32.Update(uint32(len(devices.pools)<<16+len(devices.reached)), crc32.IEEETable, used)
	inv.bySlot[node.Slot] = devices
	return devices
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
				if err := allocation.Unmarshal(choice.Allocation); err != nil {
					continue
				}
				if !yield(&allocation, open.Seq) {
					return
				}
			}
		}
	}
}
