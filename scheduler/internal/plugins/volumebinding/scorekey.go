package volumebinding

import (
	"reflect"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// scoreChanges keeps the core's cached scores true as storage comes and goes. Storage
// that few nodes reach invalidates those nodes. Any other changes the key of the scores.
type scoreChanges struct {
	watched bool // some scores may be cached
	// wide counts the changes to storage that many nodes reach, and lasting those after which no equal volume stands in.
	wide, lasting uint64
}

// note takes storage that has come or gone. hasTwin is asked only about storage that many nodes reach.
func (s *scoreChanges) note(c *cluster.Cluster, nodes affinity, hasTwin func() bool) {
	if !s.watched {
		return
	}
	slots := fewNodesOf(c, nodes)
	for _, slot := range slots {
		c.Invalidate(slot)
	}
	if slots != nil {
		return
	}
	s.wide++
	if !hasTwin() {
		s.lasting++
	}
}

// scoreKey returns "" for claims that are unlike those of any other pod.
func (f *filter) scoreKey() string {
	mayScore := func(d *delayedClaim) bool { return d.prebound != nil || d.free != nil || d.tracksCapacity }
	if !slices.ContainsFunc(f.delayed, mayScore) {
		return "zero" // as is usual where a cloud provisions the volumes
	}
	unique := func(d *delayedClaim) bool { return d.selected || d.prebound != nil }
	if len(f.delayed) > maxCachedClaims || slices.ContainsFunc(f.delayed, unique) {
		return ""
	}
	c := f.cluster
	volumes := &volumeIndexOf(c).scores
	volumes.watched = true
	var key []byte
	add := func(n uint64) { key = append(strconv.AppendUint(key, n, 10), ' ') }
	add(c.Version(eventlog.KindStorageClass))
	for _, d := range f.delayed {
		key = append(key, d.requirements()...)
		key = strconv.AppendInt(key, d.size, 10)
		key = append(key, ' ')
		// Twins may differ in their labels, and one cannot stand in for two.
		if len(f.delayed) == 1 && d.selector == nil {
			add(volumes.lasting)
		} else {
			add(volumes.wide)
		}
		if d.tracksCapacity {
			capacities := &capacityIndexOf(c).scores
			capacities.watched = true
			add(capacities.wide)
		}
	}
	return string(key)
}

// hasTwin reports whether another free volume would serve any claim without a selector just as this one, which is
// not in the index. Only its neighbours by size and name are tried, since a twin that is missed costs only time.
func (x *volumeIndex) hasTwin(v *volume) bool {
	index := x.free[v.class]
	if index == nil || len(v.affinity) == 0 {
		return false
	}
	list := index.unlabelled
	if in := v.affinity[0].narrowest(x.cluster); in != nil && len(in.Values) > 0 {
		list = index.byLabel[in.Key][in.Values[0]]
	}
	at, _ := slices.BinarySearchFunc(list, v, (*volume).compare)
	return slices.ContainsFunc(list[max(at-1, 0):min(at+1, len(list))], v.isTwinOf)
}

func (v *volume) isTwinOf(other *volume) bool {
	return v.size == other.size && v.Status.Phase == other.Status.Phase &&
		(v.DeletionTimestamp == nil) == (other.DeletionTimestamp == nil) &&
		slices.Equal(v.Spec.AccessModes, other.Spec.AccessModes) &&
		ptr.Equal(v.Spec.VolumeMode, other.Spec.VolumeMode) &&
		ptr.Equal(v.Spec.VolumeAttributesClassName, other.Spec.VolumeAttributesClassName) &&
		reflect.DeepEqual(v.affinity, other.affinity)
}
