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
	size     int64
	outdated bool // the volume has changed or gone since
	*corev1.PersistentVolume
	class    string
	affinity affinity
	owner    eventlog.Ref // the claim that it is bound to, meant for or reserved for; no UID means any of that name

	// largestOn is a node that has cached this volume as its largest, and largestOnMany says that several have.
	largestOn     *cluster.Node
	largestOnMany bool
}

func newVolume(c *cluster.Cluster, pv *corev1.PersistentVolume) *volume {
	return &volume{
		PersistentVolume: pv, class: volumehelpers.GetPersistentVolumeClass(pv),
		size: bytesOf(c, pv.Spec.Capacity), affinity: volumeAffinity(pv), owner: ownerOf(c.State, pv),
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

// volumeSet is keyed by the object, because without caches each claim has a volumeIndex of its own.
type volumeSet map[*corev1.PersistentVolume]bool

func (v *volume) compare(other *volume) int {
	return cmp.Or(cmp.Compare(v.size, other.size), strings.Compare(v.Name, other.Name))
}

// volumeIndex holds the cluster's PersistentVolumes.
type volumeIndex struct {
	cluster *cluster.Cluster
	byName  map[string]*volume
	owned   map[eventlog.Key][]*volume // by claim
	free    classIndex[*volume]

	// freed counts the volumes that came free, and depleted those that were the largest of many nodes when they went.
	freed, depleted uint64
	scores          scoreChanges
}

func volumeIndexOf(c *cluster.Cluster) *volumeIndex {
	return cluster.Follow(c, eventlog.KindPersistentVolume, func() *volumeIndex {
		return &volumeIndex{cluster: c, byName: map[string]*volume{}, owned: map[eventlog.Key][]*volume{}, free: classIndex[*volume]{}}
	})
}

func (x *volumeIndex) Update(key eventlog.Key, object *projector.Object) {
	if old := x.byName[key.Name]; old != nil {
		x.remove(old)
	}
	if object == nil {
		return
	}
	v := newVolume(x.cluster, projector.As[*corev1.PersistentVolume](object))
	x.byName[key.Name] = v
	if v.free() {
		x.noteScoreChange(v)
		x.free.add(x.cluster, v.class, v, v.affinity)
		x.freed++
	} else {
		x.owned[v.owner.Key] = with(x.owned[v.owner.Key], v)
	}
}

func (x *volumeIndex) remove(v *volume) {
	delete(x.byName, v.Name)
	v.outdated = true
	if v.largestOnMany {
		x.depleted++
	}
	if v.free() {
		x.free.remove(v.class, v, v.affinity)
		x.noteScoreChange(v)
		return
	}
	x.owned[v.owner.Key] = without(x.owned[v.owner.Key], v)
	if len(x.owned[v.owner.Key]) == 0 {
		delete(x.owned, v.owner.Key)
	}
}

// noteScoreChange takes a free volume that is about to enter the index, or has just left it.
func (x *volumeIndex) noteScoreChange(v *volume) {
	x.scores.note(x.cluster, v.affinity, func() bool { return x.hasTwin(v) })
}
