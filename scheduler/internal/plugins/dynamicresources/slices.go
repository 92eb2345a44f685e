package dynamicresources

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// sliceIndex holds the ResourceSlices, arranged by the nodes that reach them. It is built afresh when one changes.
type sliceIndex struct {
	pools  map[poolID]*pool
	local  map[string][]*slice // by node name
	shared []*slice            // chosen by a node selector, or for all nodes
	bySlot []*nodeSlices       // filled on first use
}

// slice is a parsed ResourceSlice. It never changes.
type slice struct {
	*resourcev1.ResourceSlice
	version uint64
	hash    [sha256.Size]byte
	ids     []structured.DeviceID      // of Spec.Devices
	nodes   *nodeaffinity.NodeSelector // nil for all nodes, and for a selector that the allocator will report as invalid
	pool    *pool
}

type poolID struct{ driver, name string }

// pool is the slices of one driver and pool name, of every generation.
type pool struct {
	slices     []*slice
	generation int64 // the highest
}

func sliceIndexOf(c *cluster.Cluster) *sliceIndex {
	return cluster.Derive(c, "", func() *sliceIndex { return newSliceIndex(c.State) }, eventlog.KindResourceSlice)
}

func newSliceIndex(state *projector.State) *sliceIndex {
	x := &sliceIndex{pools: map[poolID]*pool{}, local: map[string][]*slice{}}
	for object := range state.Objects(eventlog.KindResourceSlice) {
		s := newSlice(object)
		id := poolID{driver: s.Spec.Driver, name: s.Spec.Pool.Name}
		if x.pools[id] == nil {
			x.pools[id] = &pool{}
		}
		s.pool = x.pools[id]
		s.pool.slices = append(s.pool.slices, s)
		s.pool.generation = max(s.pool.generation, s.Spec.Pool.Generation)
		if node := ptr.Deref(s.Spec.NodeName, ""); node != "" {
			x.local[node] = append(x.local[node], s)
		} else if s.Spec.NodeSelector != nil || ptr.Deref(s.Spec.AllNodes, false) {
			x.shared = append(x.shared, s)
		}
	}
	return x
}

func newSlice(object *projector.Object) *slice {
	s := &slice{ResourceSlice: projector.As[*resourcev1.ResourceSlice](object), version: object.Version, hash: sha256.Sum256(object.Raw)}
	if len(s.Spec.SkipNodeOperations) > 0 {
		// No rule reads the field, and some of the library's allocators pass over a slice that has it.
		plain := *s.ResourceSlice
		plain.Spec.SkipNodeOperations = nil
		s.ResourceSlice = &plain
	}
	s.ids = make([]structured.DeviceID, len(s.Spec.Devices))
	for i := range s.Spec.Devices {
		s.ids[i] = structured.MakeDeviceID(s.Spec.Driver, s.Spec.Pool.Name, s.Spec.Devices[i].Name)
	}
	if s.Spec.NodeSelector != nil {
		if nodes, err := nodeaffinity.NewNodeSelector(s.Spec.NodeSelector); err == nil {
			s.nodes = nodes
		}
	}
	return s
}

// nodeSlices is the slices that matter to one node. It never changes.
type nodeSlices struct {
	object  *corev1.Node
	reached []*slice              // by driver and pool, the newest generation first, then by name
	ids     []structured.DeviceID // of all devices in reached, in order
	// pools is all slices of the pools of reached, by which the allocator tells whether a pool is complete.
	pools  []*resourcev1.ResourceSlice
	newest uint64            // the highest version in pools
	hash   [sha256.Size]byte // of all that the allocator reads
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
		if s.nodes == nil || s.nodes.Match(node) {
			n.reached = append(n.reached, s)
		}
	}
	slices.SortFunc(n.reached, compareSlices)
	// A letter before each hash tells a slice that the node reaches from one that is only in the same pool.
	content := append([]byte(node.Name), 0)
	for i, s := range n.reached {
		n.ids = append(n.ids, s.ids...)
		content = append(append(content, 'r'), s.hash[:]...)
		if i > 0 && n.reached[i-1].pool == s.pool {
			continue
		}
		for _, member := range s.pool.slices {
			n.pools = append(n.pools, member.ResourceSlice)
			n.newest = max(n.newest, member.version)
			content = append(append(content, 'p'), member.hash[:]...)
		}
	}
	n.hash = sha256.Sum256(content)
	return n
}

func compareSlices(a, b *slice) int {
	return cmp.Or(
		strings.Compare(a.Spec.Driver, b.Spec.Driver),
		strings.Compare(a.Spec.Pool.Name, b.Spec.Pool.Name),
		cmp.Compare(b.Spec.Pool.Generation, a.Spec.Pool.Generation),
		strings.Compare(a.Name, b.Name),
	)
}

// find returns the slice through which the node reaches a device, and the device's index in ids, or nil.
func (n *nodeSlices) find(p *pick) (*slice, int) {
	pool := cmp.Or(p.pool, n.object.Name)
	offset := 0
	for _, s := range n.reached {
		if s.Spec.Pool.Name == pool && s.Spec.Driver == p.driver {
			for i := range s.Spec.Devices {
				if s.Spec.Devices[i].Name == p.device {
					return s, offset + i
				}
			}
		}
		offset += len(s.ids)
	}
	return nil, 0
}
