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

// catalog is the ResourceSlices, arranged by the nodes that reach them.
type catalog struct {
	local  map[string][]*slice // by node name
	shared []*slice            // chosen by a node selector, or for all nodes
	offers []*offer            // by slot; filled on first use
}

// slice never changes.
type slice struct {
	*resourcev1.ResourceSlice
	version uint64
	hash    [sha256.Size]byte
	ids     []structured.DeviceID      // of Spec.Devices
	nodes   *nodeaffinity.NodeSelector // nil for all nodes, and for a selector that the allocator will report as invalid
	pool    *pool
}

// pool is the slices of one driver and pool name, of every generation.
type pool struct {
	slices     []*slice
	generation int64 // the highest
}

func catalogOf(c *cluster.Cluster) *catalog {
	return cluster.Derive(c, "", func() *catalog { return newCatalog(c.State) }, eventlog.KindResourceSlice)
}

func newCatalog(state *projector.State) *catalog {
	c, pools := &catalog{local: map[string][]*slice{}}, map[[2]string]*pool{}
	for object := range state.Objects(eventlog.KindResourceSlice) {
		s := newSlice(object)
		id := [2]string{s.Spec.Driver, s.Spec.Pool.Name}
		if pools[id] == nil {
			pools[id] = &pool{}
		}
		s.pool = pools[id]
		s.pool.slices, s.pool.generation = append(s.pool.slices, s), max(s.pool.generation, s.Spec.Pool.Generation)
		if node := ptr.Deref(s.Spec.NodeName, ""); node != "" {
			c.local[node] = append(c.local[node], s)
		} else if s.Spec.NodeSelector != nil || ptr.Deref(s.Spec.AllNodes, false) {
			c.shared = append(c.shared, s)
		}
	}
	return c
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

// offer is the part of the catalog that matters to one node. It never changes.
type offer struct {
	node    *corev1.Node
	reached []*slice // by driver and pool, the newest generation first, then by name
	// pools is all slices of the pools of reached, by which the allocator tells whether a pool is complete.
	pools  []*resourcev1.ResourceSlice
	newest uint64            // the highest version in pools
	hash   [sha256.Size]byte // of all that the allocator reads
}

func (c *catalog) offer(node *cluster.Node) *offer {
	for len(c.offers) <= node.Slot {
		c.offers = append(c.offers, nil)
	}
	if kept := c.offers[node.Slot]; kept == nil || kept.node != node.Object {
		c.offers[node.Slot] = c.newOffer(node.Object)
	}
	return c.offers[node.Slot]
}

func (c *catalog) newOffer(node *corev1.Node) *offer {
	o := &offer{node: node, reached: slices.Clone(c.local[node.Name])}
	for _, s := range c.shared {
		if s.nodes == nil || s.nodes.Match(node) {
			o.reached = append(o.reached, s)
		}
	}
	slices.SortFunc(o.reached, compareSlices)
	content := append([]byte(node.Name), 0)
	for i, s := range o.reached {
		content = append(append(content, 'r'), s.hash[:]...)
		if i > 0 && o.reached[i-1].pool == s.pool {
			continue
		}
		for _, member := range s.pool.slices {
			o.pools, o.newest = append(o.pools, member.ResourceSlice), max(o.newest, member.version)
			content = append(append(content, 'p'), member.hash[:]...)
		}
	}
	o.hash = sha256.Sum256(content)
	return o
}

func compareSlices(a, b *slice) int {
	return cmp.Or(
		strings.Compare(a.Spec.Driver, b.Spec.Driver),
		strings.Compare(a.Spec.Pool.Name, b.Spec.Pool.Name),
		cmp.Compare(b.Spec.Pool.Generation, a.Spec.Pool.Generation),
		strings.Compare(a.Name, b.Name),
	)
}

// find returns the slice through which the node reaches a device, and the device's index in it, or nil.
func (o *offer) find(p *pick) (*slice, int) {
	pool := cmp.Or(p.pool, o.node.Name)
	for _, s := range o.reached {
		if s.Spec.Pool.Name != pool || s.Spec.Driver != p.driver {
			continue
		}
		for i := range s.Spec.Devices {
			if s.Spec.Devices[i].Name == p.device {
				return s, i
			}
		}
	}
	return nil, 0
}
