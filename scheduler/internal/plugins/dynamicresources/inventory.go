package dynamicresources

import (
	"hash/crc32"
	"iter"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// inventory knows which devices are in use. It is kept up to date claim by claim.
type inventory struct {
	version uint64                           // of the cluster's claims
	holders map[structured.DeviceID][]holder // one, unless the device is shared or another scheduler erred
	held    map[eventlog.Key][]structured.DeviceID

	extended map[types.UID][]eventlog.Key // by pod: the claims that were made for its extended resources
	owners   map[eventlog.Key]types.UID   // the reverse

	slices *sliceIndex    // from which bySlot was made; nil until a filter needs it
	bySlot []*nodeDevices // nil where a device has been taken or freed since
}

// holder is a claim that has a device, or one share of it.
type holder struct {
	claim    eventlog.Key
	share    types.UID // empty for the whole device
	consumed capacities
	reserved bool // by a decision, and not yet seen in the claim
}

func (h holder) hasWhole() bool { return h.share == "" }

// nodeDevices is a node's slices, with how much of their devices is in use. It never changes.
type nodeDevices struct {
	*nodeSlices
	name string
	slot int
	// used has the flags of each of ids, and then a text of the amounts in shares.
	used   string
	shares structured.ConsumedCapacityCollection
	// supply is a checksum that changes when a device is taken or freed, or a slice goes or comes within reach.
	// It is the same for like nodes, and so costs the log next to nothing.
	supply uint32
}

func inventoryOf(c *cluster.Cluster) *inventory {
	inv := cluster.Derive(c, "", func() *inventory { return &inventory{} })
	changed, known := c.ChangedSince(eventlog.KindResourceClaim, inv.version)
	if !known || inv.held == nil {
		*inv = inventory{
			holders: map[structured.DeviceID][]holder{}, held: map[eventlog.Key][]structured.DeviceID{},
			extended: map[types.UID][]eventlog.Key{}, owners: map[eventlog.Key]types.UID{},
		}
		changed = c.State.ResourceClaims()
	}
	for i, key := range changed {
		if i == 0 || key != changed[i-1] {
			inv.updateHolders(c, key)
			inv.updateOwner(c.State, key)
		}
	}
	inv.version = c.Version(eventlog.KindResourceClaim)
	return inv
}

func (inv *inventory) updateHolders(c *cluster.Cluster, key eventlog.Key) {
	for _, id := range inv.held[key] {
		inv.holders[id] = slices.DeleteFunc(inv.holders[id], func(h holder) bool { return h.claim == key })
		if len(inv.holders[id]) == 0 {
			delete(inv.holders, id)
		}
		inv.forgetNodesOf(c, id)
	}
	delete(inv.held, key)
	for allocation, decision := range AllocationsOf(c.State, key) {
		for i := range allocation.Devices.Results {
			r := &allocation.Devices.Results[i]
			id := structured.MakeDeviceID(r.Driver, r.Pool, r.Device)
			h := holder{claim: key, share: ptr.Deref(r.ShareID, ""), consumed: r.ConsumedCapacity, reserved: decision != 0}
			// An allocation can be both observed and still reserved.
			counted := slices.ContainsFunc(inv.holders[id], func(other holder) bool { return other.claim == key && other.share == h.share })
			if !counted && !ptr.Deref(r.AdminAccess, false) {
				inv.holders[id] = append(inv.holders[id], h)
				inv.held[key] = append(inv.held[key], id)
				inv.forgetNodesOf(c, id)
			}
		}
	}
}

// updateOwner leaves out a claim that is being deleted. Nothing more can be done about it, so it must not hold its pod up.
func (inv *inventory) updateOwner(state *projector.State, key eventlog.Key) {
	if owner, known := inv.owners[key]; known {
		delete(inv.owners, key)
		inv.extended[owner] = slices.DeleteFunc(inv.extended[owner], func(other eventlog.Key) bool { return other == key })
		if len(inv.extended[owner]) == 0 {
			delete(inv.extended, owner)
		}
	}
	claim := projector.As[*resourcev1.ResourceClaim](state.Get(eventlog.KindResourceClaim, key))
	if owner := extendedClaimOwner(claim); owner != "" && claim.DeletionTimestamp == nil {
		inv.owners[key] = owner
		inv.extended[owner] = append(inv.extended[owner], key)
	}
}

// forgetNodesOf drops the nodeDevices of every node that may reach a device.
func (inv *inventory) forgetNodesOf(c *cluster.Cluster, id structured.DeviceID) {
	if len(inv.bySlot) == 0 {
		return
	}
	pool := inv.slices.poolOf(id)
	if pool == nil {
		return
	}
	for _, s := range pool.slices {
		name := s.reach.name
		if name == "" {
			inv.bySlot = nil
		} else if node := c.Node(name); node != nil && node.Slot < len(inv.bySlot) {
			inv.bySlot[node.Slot] = nil
		}
	}
}

func (inv *inventory) inUse(id structured.DeviceID) bool { return len(inv.holders[id]) > 0 }

// extendedClaimOf returns a claim that was made for a pod's extended resources, or nil.
func (inv *inventory) extendedClaimOf(state *projector.State, pod types.UID) *projector.Object {
	keys := inv.extended[pod]
	if len(keys) == 0 {
		return nil
	}
	return state.Get(eventlog.KindResourceClaim, slices.MinFunc(keys, eventlog.Key.Compare))
}

// claimsOn returns the claims that have a device or a share of it, sorted.
func (inv *inventory) claimsOn(id structured.DeviceID) (claims []eventlog.Key) {
	for _, h := range inv.holders[id] {
		claims = append(claims, h.claim)
	}
	slices.SortFunc(claims, eventlog.Key.Compare)
	return slices.Compact(claims)
}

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
	inv.bySlot[node.Slot] = newNodeDevices(inv.slices.slicesOf(node), node.Name, node.Slot, inv.holders)
	return inv.bySlot[node.Slot]
}

func newNodeDevices(reached *nodeSlices, name string, slot int, all deviceHolders) *nodeDevices {
	devices := &nodeDevices{nodeSlices: reached, name: name, slot: slot}
	used := slices.Clone(devices.flags)
	for i, id := range devices.ids {
		holders := all[id]
		if len(holders) == 0 {
			continue
		}
		// Shares take the whole of a device that does not allow them, or no longer does.
		if used[i]&shareable == 0 || slices.ContainsFunc(holders, holder.hasWhole) {
			used[i] |= takenWhole
			continue
		}
		used[i] |= takenShare
		consumed := consumedBy(holders)
		used = consumed.appendTo(used)
		if devices.shares == nil {
			devices.shares = structured.NewConsumedCapacityCollection()
		}
		devices.shares[id] = structured.NewDeviceConsumedCapacity(id, consumed).ConsumedCapacity
	}
	devices.used = string(used)
	devices.supply = crc32.Update(uint32(len(devices.pools)<<16+len(devices.reached)), crc32.IEEETable, used)
	return devices
}

// allocatedState is the devices in use, as the allocator takes them. It knows a shared device by its entry in the capacities.
func (n *nodeDevices) allocatedState() structured.AllocatedState {
	state := structured.AllocatedState{AllocatedDevices: sets.New[structured.DeviceID](), AggregatedCapacity: n.shares}
	for i, id := range n.ids {
		if n.used[i]&(takenWhole|keptBack) != 0 {
			state.AllocatedDevices.Insert(id)
		}
	}
	return state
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
