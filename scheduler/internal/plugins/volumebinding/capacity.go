package volumebinding

import (
	"cmp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// capacity is a CSIStorageCapacity: room that a driver has to provision in.
type capacity struct {
	key      eventlog.Key
	class    string
	total    int64
	largest  int64 // the largest volume that it can make
	affinity affinity
}

// newCapacity returns nil for no object, and for one that states no size.
func newCapacity(c *cluster.Cluster, object *projector.Object) *capacity {
	stated := projector.As[*storagev1.CSIStorageCapacity](object)
	if stated == nil || stated.Capacity == nil && stated.MaximumVolumeSize == nil {
		return nil
	}
	return &capacity{
		key: object.Key, class: stated.StorageClassName, affinity: selectorAffinity(stated.NodeTopology),
		total:   sizeOf(c, *cmp.Or(stated.Capacity, stated.MaximumVolumeSize)),
		largest: sizeOf(c, *cmp.Or(stated.MaximumVolumeSize, stated.Capacity)),
	}
}

func (c *capacity) compare(other *capacity) int {
	return cmp.Or(cmp.Compare(other.largest, c.largest), c.key.Compare(other.key))
}

// capacityIndex holds the cluster's CSIStorageCapacity objects.
type capacityIndex struct {
	cluster *cluster.Cluster
	byKey   map[eventlog.Key]*capacity
	byClass classIndex[*capacity]
	scores  scoreChanges
}

func capacityIndexOf(c *cluster.Cluster) *capacityIndex {
	return cluster.Follow(c, eventlog.KindCSIStorageCapacity, func() *capacityIndex {
		return &capacityIndex{cluster: c, byKey: map[eventlog.Key]*capacity{}, byClass: classIndex[*capacity]{}}
	})
}

func (x *capacityIndex) Update(key eventlog.Key, object *projector.Object) {
	noTwin := func() bool { return false }
	if old := x.byKey[key]; old != nil {
		x.scores.note(x.cluster, old.affinity, noTwin)
		x.byClass.remove(old.class, old, old.affinity)
		delete(x.byKey, key)
	}
	if room := newCapacity(x.cluster, object); room != nil {
		x.scores.note(x.cluster, room.affinity, noTwin)
		x.byKey[key] = room
		x.byClass.add(x.cluster, room.class, room, room.affinity)
	}
}

// largestCapacity returns the capacity that can make the largest volume for a node, or nil.
func largestCapacity(index *topologyIndex[*capacity], labels map[string]string) (best *capacity) {
	for list := range index.near(labels) {
		i := slices.IndexFunc(list, func(room *capacity) bool { return room.affinity.matches(labels) })
		if i >= 0 && (best == nil || list[i].compare(best) < 0) {
			best = list[i]
		}
	}
	return best
}
