package volumebinding

import (
	"cmp"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// pool is a CSIStorageCapacity: room that a driver has to provision in.
type pool struct {
	key      eventlog.Key
	class    string
	capacity int64
	largest  int64 // the largest volume that it can make
	reach    reach
}

// newPool returns nil for no object, and for one that states no size.
func newPool(c *cluster.Cluster, object *projector.Object) *pool {
	stated := projector.As[*storagev1.CSIStorageCapacity](object)
	if stated == nil || stated.Capacity == nil && stated.MaximumVolumeSize == nil {
		return nil
	}
	return &pool{
		key: object.Key, class: stated.StorageClassName, reach: selectorReach(stated.NodeTopology),
		capacity: sizeOf(c, *cmp.Or(stated.Capacity, stated.MaximumVolumeSize)),
		largest:  sizeOf(c, *cmp.Or(stated.MaximumVolumeSize, stated.Capacity)),
	}
}

func (p *pool) compare(other *pool) int {
	return cmp.Or(cmp.Compare(other.largest, p.largest), p.key.Compare(other.key))
}

type pools struct {
	cluster *cluster.Cluster
	byKey   map[eventlog.Key]*pool
	byClass atlases[*pool]
}

func poolsOf(c *cluster.Cluster) *pools {
	return cluster.Follow(c, eventlog.KindCSIStorageCapacity, func() *pools {
		return &pools{cluster: c, byKey: map[eventlog.Key]*pool{}, byClass: atlases[*pool]{}}
	})
}

func (s *pools) Update(key eventlog.Key, object *projector.Object) {
	if old := s.byKey[key]; old != nil {
		s.byClass.remove(old.class, old, old.reach)
		delete(s.byKey, key)
	}
	if p := newPool(s.cluster, object); p != nil {
		s.byKey[key] = p
		s.byClass.add(p.class, p, p.reach)
	}
}

// roomiest returns the pool that can make the largest volume for a node, or nil.
func roomiest(of *atlas[*pool], labels map[string]string) (best *pool) {
	for list := range of.near(labels) {
		for _, p := range list {
			if p.reach.covers(labels) {
				if best == nil || p.compare(best) < 0 {
					best = p
				}
				break
			}
		}
	}
	return best
}
