package dynamicresources

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// sliceIndex holds the ResourceSlices, arranged by the nodes that reach them. It is built afresh when one of them or a rule changes.
type sliceIndex struct {
	behaviours *config.Behaviours
	rules      taintRules
	pools      map[poolID]*pool
	local      map[string][]*slice // by node name
	shared     []*slice            // those that any node may reach
	bySlot     []*nodeSlices       // filled on first use
}

// slice is a parsed ResourceSlice, with the taints of the rules. It never changes.
type slice struct {
	*resourcev1.ResourceSlice
	version uint64
	hash    [sha256.Size]byte     // of the spec, but for the names of its node and pool
	ids     []structured.DeviceID // of Spec.Devices
	pool    *pool
	reach   reach

	// These are by the index of a device, and nil for most slices.
	deviceReach []reach          // with perDeviceNodeSelection
	rules       map[int][]string // the rules that added its last taints
	missing     map[int]*feature // a feature that it needs and that is off
}

// reach says which nodes can use a slice or a device. The zero value is none.
type reach struct {
	name     string
	all      bool // also for a selector that the allocator will report as invalid
	selector *nodeaffinity.NodeSelector
}

func newReach(name *string, all *bool, selector *corev1.NodeSelector) reach {
	if ptr.Deref(name, "") != "" {
		return reach{name: *name}
	}
	if selector == nil {
		return reach{all: ptr.Deref(all, false)}
	}
	parsed, err := nodeaffinity.NewNodeSelector(selector)
	return reach{selector: parsed, all: err != nil}
}

func (r reach) manyNodes() bool { return r.all || r.selector != nil }

func (r reach) includes(node *corev1.Node) bool {
	return r.all || r.name == node.Name || r.selector != nil && r.selector.Match(node)
}

type poolID struct{ driver, name string }

// pool is the slices of one driver and pool name, of every generation.
type pool struct {
	slices      []*slice
	generation  int64 // the highest
	partitioned bool  // it has shared counters, so a device on one node can rule out a device on another
}

func sliceIndexOf(c *cluster.Cluster) *sliceIndex {
	return cluster.Derive(c, "", func() *sliceIndex { return newSliceIndex(c) }, eventlog.KindResourceSlice, eventlog.KindDeviceTaintRule)
}

func newSliceIndex(c *cluster.Cluster) *sliceIndex {
	x := &sliceIndex{behaviours: &c.Behaviours, rules: taintRulesOf(c), pools: map[poolID]*pool{}, local: map[string][]*slice{}}
	for object := range c.State.Objects(eventlog.KindResourceSlice) {
		s := newSlice(object, x.behaviours)
		x.rules.applyTo(s)
		id := poolID{driver: s.Spec.Driver, name: s.Spec.Pool.Name}
		if x.pools[id] == nil {
			x.pools[id] = &pool{}
		}
		s.pool = x.pools[id]
		s.pool.slices = append(s.pool.slices, s)
		s.pool.generation = max(s.pool.generation, s.Spec.Pool.Generation)
		if len(s.Spec.SharedCounters) > 0 && x.behaviours.DRAPartitionableDevices {
			s.pool.partitioned = true
		}
		x.add(s)
	}
	if x.behaviours.FaultyPoolsReachEveryNode {
		x.spreadFaults()
	}
	return x
}

func (x *sliceIndex) add(s *slice) {
	if s.reach.manyNodes() || slices.ContainsFunc(s.deviceReach, reach.manyNodes) {
		x.shared = append(x.shared, s)
		return
	}
	for _, r := range append([]reach{s.reach}, s.deviceReach...) {
		if r.name != "" && !slices.Contains(x.local[r.name], s) {
			x.local[r.name] = append(x.local[r.name], s)
		}
	}
}

func newSlice(object *projector.Object, behaviours *config.Behaviours) *slice {
	s := &slice{ResourceSlice: projector.As[*resourcev1.ResourceSlice](object), version: object.Version, hash: hashDevices(object)}
	s.reach = newReach(s.Spec.NodeName, s.Spec.AllNodes, s.Spec.NodeSelector)
	perDevice := ptr.Deref(s.Spec.PerDeviceNodeSelection, false) && (behaviours.DRAPartitionableDevices || behaviours.NamesDeviceFeatures)
	s.ids = make([]structured.DeviceID, len(s.Spec.Devices))
	for i := range s.Spec.Devices {
		device := &s.Spec.Devices[i]
		s.ids[i] = structured.MakeDeviceID(s.Spec.Driver, s.Spec.Pool.Name, device.Name)
		if perDevice {
			s.deviceReach = append(s.deviceReach, newReach(device.NodeName, device.AllNodes, device.NodeSelector))
		}
		if missing := missingFeature(behaviours, s.ResourceSlice, device); missing != nil {
			if s.missing == nil {
				s.missing = map[int]*feature{}
			}
			s.missing[i] = missing
		}
	}
	if len(s.Spec.SkipNodeOperations) > 0 {
		// Some of the library's allocators pass over a slice that has the field, and some do not.
		s.ResourceSlice = new(*s.ResourceSlice)
		s.Spec.SkipNodeOperations = nil
	}
	return s
}

// hashDevices reads the logged bytes, because marshalling a quantity writes to it, and the allocator may be reading it.
func hashDevices(object *projector.Object) [sha256.Size]byte {
	const poolField, nodeNameField = 2, 3
	spec, err := object.SpecBytes()
	if err != nil {
		return sha256.Sum256(object.Raw())
	}
	pool := projector.As[*resourcev1.ResourceSlice](object).Spec.Pool
	content := binary.AppendVarint(binary.AppendVarint(nil, pool.Generation), pool.ResourceSliceCount)
	for len(spec) > 0 {
		number, _, size := protowire.ConsumeField(spec)
		if size < 0 {
			return sha256.Sum256(object.Raw())
		}
		if number != poolField && number != nodeNameField {
			content = append(content, spec[:size]...)
		}
		spec = spec[size:]
	}
	return sha256.Sum256(content)
}

func (s *slice) reachedBy(node *corev1.Node) bool {
	return s.reach.includes(node) || slices.ContainsFunc(s.deviceReach, func(r reach) bool { return r.includes(node) })
}

// newest yields the slices of the pool's highest generation.
func (p *pool) newest() iter.Seq[*slice] {
	return func(yield func(*slice) bool) {
		for _, s := range p.slices {
			if s.Spec.Pool.Generation == p.generation && !yield(s) {
				return
			}
		}
	}
}

func (x *sliceIndex) poolOf(id structured.DeviceID) *pool {
	return x.pools[poolID{driver: id.Driver.String(), name: id.Pool.String()}]
}

// device returns a device as its pool's newest generation has it, or nil.
func (x *sliceIndex) device(id structured.DeviceID) *resourcev1.Device {
	p := x.poolOf(id)
	if p == nil {
		return nil
	}
	for s := range p.newest() {
		if i := slices.Index(s.ids, id); i >= 0 {
			return &s.Spec.Devices[i]
		}
	}
	return nil
}
