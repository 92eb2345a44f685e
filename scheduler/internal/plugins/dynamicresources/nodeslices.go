package dynamicresources

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// The flags of a device, as one node sees it. A checksum of them is logged, so the values must not change.
const (
	takenWhole byte = 1 << iota // a claim has it for itself
	takenShare                  // claims have shares of it
	outOfReach                  // it matters only for the counters that it consumes
	keptBack                    // it needs a feature that is off, which the allocator would not notice
	shareable                   // it allows multiple allocations

	inUse = takenWhole | takenShare
)

// nodeSlices is the slices that matter to one node. It never changes.
type nodeSlices struct {
	object  *corev1.Node
	reached []*slice // by driver and pool, the newest generation first, then by name
	// ids has all devices in reached, in order, and then those of other slices that share counters with them.
	ids   []structured.DeviceID
	flags []byte // of each of ids, while it is free
	// divisible says that a device may be free and yet not to be had, for lack of counters or capacity.
	divisible bool
	// pools is all slices of the pools of reached, by which the allocator tells whether a pool is complete.
	pools  []*resourcev1.ResourceSlice
	newest uint64            // the highest version in pools
	hash   [sha256.Size]byte // of all that the allocator reads, and equal for like nodes
}

func (x *sliceIndex) slicesOf(node *cluster.Node) *nodeSlices {
	for len(x.bySlot) <= node.Slot {
		x.bySlot = append(x.bySlot, nil)
	}
	if kept := x.bySlot[node.Slot]; kept == nil || kept.object != node.Object {
		x.bySlot[node.Slot] = x.newNodeSlices(node.Object)
	}
	return x.bySlot[node.Slot]
}

func (x *sliceIndex) newNodeSlices(node *corev1.Node) *nodeSlices {
	n := &nodeSlices{object: node, reached: slices.Clone(x.local[node.Name])}
	for _, s := range x.shared {
		if s.reachedBy(node) {
			n.reached = append(n.reached, s)
		}
	}
	slices.SortFunc(n.reached, compareSlices)
	// A letter before each hash tells a slice that the node reaches from one that is only in the same pool.
	var content []byte
	var elsewhere []structured.DeviceID
	for i, s := range n.reached {
		n.addDevices(s, x.behaviours.DRAConsumableCapacity)
		content = append(append(content, 'r'), s.hash[:]...)
		if i > 0 && n.reached[i-1].pool == s.pool {
			continue
		}
		// A result leaves out the name of a pool that is named after its node, and so holds for like nodes too.
		if s.Spec.Pool.Name != node.Name {
			content = strconv.AppendQuote(content, s.Spec.Pool.Name)
		}
		for _, member := range s.pool.slices {
			n.pools = append(n.pools, member.ResourceSlice)
			n.newest = max(n.newest, member.version)
			content = append(append(content, 'p'), member.hash[:]...)
			if s.pool.partitioned && !slices.Contains(n.reached, member) {
				elsewhere = append(elsewhere, member.ids...)
			}
		}
	}
	n.ids = append(n.ids, elsewhere...)
	n.flags = append(n.flags, slices.Repeat([]byte{outOfReach}, len(elsewhere))...)
	n.hash = sha256.Sum256(content)
	return n
}

func (n *nodeSlices) addDevices(s *slice, sharing bool) {
	n.ids = append(n.ids, s.ids...)
	n.divisible = n.divisible || s.pool.partitioned
	for i := range s.Spec.Devices {
		var flags byte
		if sharing && ptr.Deref(s.Spec.Devices[i].AllowMultipleAllocations, false) {
			flags |= shareable
			n.divisible = true
		}
		if s.deviceReach != nil && !s.deviceReach[i].includes(n.object) {
			flags |= outOfReach
		} else if missing := s.missing[i]; missing != nil && missing.ignored {
			flags |= keptBack
		}
		n.flags = append(n.flags, flags)
	}
}

func compareSlices(a, b *slice) int {
	return cmp.Or(
		strings.Compare(a.Spec.Driver, b.Spec.Driver),
		strings.Compare(a.Spec.Pool.Name, b.Spec.Pool.Name),
		cmp.Compare(b.Spec.Pool.Generation, a.Spec.Pool.Generation),
		strings.Compare(a.Name, b.Name),
	)
}

// nodeDevice is a device that a node reaches.
type nodeDevice struct {
	*resourcev1.Device
	slice *slice
	index int // in its slice
	at    int // in the node's ids
}

func (d nodeDevice) id() structured.DeviceID { return d.slice.ids[d.index] }

// current reports whether the device is of its pool's newest generation.
func (d nodeDevice) current() bool { return d.slice.Spec.Pool.Generation == d.slice.pool.generation }

// devices yields the devices that the node reaches.
func (n *nodeSlices) devices() iter.Seq[nodeDevice] {
	return func(yield func(nodeDevice) bool) {
		offset := 0
		for _, s := range n.reached {
			for i := range s.ids {
				if n.flags[offset+i]&outOfReach == 0 && !yield(nodeDevice{Device: &s.Spec.Devices[i], slice: s, index: i, at: offset + i}) {
					return
				}
			}
			offset += len(s.ids)
		}
	}
}

// find returns a device that the allocator picked, unless the node no longer reaches it.
func (n *nodeSlices) find(p *pick) (nodeDevice, bool) {
	pool := cmp.Or(p.pool, n.object.Name)
	for device := range n.devices() {
		if device.Name == p.device && device.slice.Spec.Pool.Name == pool && device.slice.Spec.Driver == p.driver {
			return device, true
		}
	}
	return nodeDevice{}, false
}
