package volumebinding

import (
	"cmp"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// volume is a PersistentVolume as the open decisions will leave it.
type volume struct {
	*corev1.PersistentVolume
	class string
	size  int64
	reach reach
	owner eventlog.Ref // the claim that it is bound to, meant for or reserved for; no UID means any of that name
}

func newVolume(c *cluster.Cluster, pv *corev1.PersistentVolume) *volume {
	return &volume{
		PersistentVolume: pv, class: volumehelpers.GetPersistentVolumeClass(pv),
		size: bytesOf(c, pv.Spec.Capacity), reach: volumeReach(pv), owner: ownerOf(c.State, pv),
	}
}

func bytesOf(c *cluster.Cluster, resources corev1.ResourceList) int64 {
	return sizeOf(c, resources[corev1.ResourceStorage])
}

// sizeOf returns a quantity in bytes. Value alone wraps around, or gives zero, beyond 64 bits.
func sizeOf(c *cluster.Cluster, size resource.Quantity) int64 {
	size = quantity.Clamp(size)
	if c.Behaviours.CapsStorageSizes && size.CmpInt64(math.MaxInt64) > 0 {
		return math.MaxInt64
	}
	return size.Value()
}

func ownerOf(state *projector.State, pv *corev1.PersistentVolume) eventlog.Ref {
	if ref := pv.Spec.ClaimRef; ref != nil {
		return eventlog.Ref{Key: eventlog.Key{Namespace: ref.Namespace, Name: ref.Name}, UID: ref.UID}
	}
	for _, open := range state.Holders(eventlog.KindPersistentVolume, eventlog.Key{Name: pv.Name}) {
		for _, choice := range open.Volumes {
			if choice.Volume == pv.Name {
				return choice.Claim
			}
		}
	}
	return eventlog.Ref{}
}

func owns(claim, owner eventlog.Ref) bool {
	return owner.Key == claim.Key && (owner.UID == "" || owner.UID == claim.UID)
}

func (v *volume) free() bool { return v.Spec.ClaimRef == nil && v.owner == eventlog.Ref{} }

// volumeSet goes by the object, because without caches each claim has a stock of its own.
type volumeSet map[*corev1.PersistentVolume]bool

func (v *volume) compare(other *volume) int {
	return cmp.Or(cmp.Compare(v.size, other.size), strings.Compare(v.Name, other.Name))
}

// stock is the cluster's PersistentVolumes.
type stock struct {
	cluster *cluster.Cluster
	byName  map[string]*volume
	owned   map[eventlog.Key][]*volume // by claim
	free    atlases[*volume]
	all     atlases[*volume] // for explanations
}

func stockOf(c *cluster.Cluster) *stock {
	return cluster.Follow(c, eventlog.KindPersistentVolume, func() *stock {
		return &stock{cluster: c, byName: map[string]*volume{}, owned: map[eventlog.Key][]*volume{}, free: atlases[*volume]{}, all: atlases[*volume]{}}
	})
}

func (s *stock) Update(key eventlog.Key, object *projector.Object) {
	if old := s.byName[key.Name]; old != nil {
		s.remove(old)
	}
	if object == nil {
		return
	}
	v := newVolume(s.cluster, projector.As[*corev1.PersistentVolume](object))
	s.byName[key.Name] = v
	s.all.add(v.class, v, v.reach)
	if v.free() {
		s.free.add(v.class, v, v.reach)
	} else {
		s.owned[v.owner.Key] = with(s.owned[v.owner.Key], v)
	}
}

func (s *stock) remove(v *volume) {
	delete(s.byName, v.Name)
	s.all.remove(v.class, v, v.reach)
	if v.free() {
		s.free.remove(v.class, v, v.reach)
	} else if s.owned[v.owner.Key] = without(s.owned[v.owner.Key], v); len(s.owned[v.owner.Key]) == 0 {
		delete(s.owned, v.owner.Key)
	}
}
