package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
)

// volumeIndex finds the volume that the volume controller would give to a claim, without a search of all volumes.
type volumeIndex struct {
	byName map[string]*corev1.PersistentVolume
	// preBound holds the volumes that name a claim, by that claim.
	preBound map[eventlog.Key][]*corev1.PersistentVolume
	// unclaimed holds the other volumes from the smallest to the largest, and byClass indexes them.
	unclaimed []*corev1.PersistentVolume
	byClass   labelIndex
	// suitable is shared by the claims that differ only in size. Its key is their encoded spec.
	suitable map[string]*volumeList
}

func newVolumeIndex(volumes []*corev1.PersistentVolume) *volumeIndex {
	x := &volumeIndex{
		byName:   map[string]*corev1.PersistentVolume{},
		preBound: map[eventlog.Key][]*corev1.PersistentVolume{},
		suitable: map[string]*volumeList{},
	}
	for _, pv := range volumes {
		x.byName[pv.Name] = pv
		ref := pv.Spec.ClaimRef
		if ref != nil {
			claim := eventlog.Key{Namespace: ref.Namespace, Name: ref.Name}
			x.preBound[claim] = append(x.preBound[claim], pv)
		} else {
			x.unclaimed = append(x.unclaimed, pv)
		}
	}
	slices.SortStableFunc(x.unclaimed, func(a, b *corev1.PersistentVolume) int { return compareCapacity(a, *b.Spec.Capacity.Storage()) })
	for _, pv := range x.unclaimed {
		x.byClass.add(volume.GetPersistentVolumeClass(pv), pv.Labels)
	}
	return x
}

func compareCapacity(pv *corev1.PersistentVolume, size resource.Quantity) int {
	return pv.Spec.Capacity.Storage().Cmp(size)
}

// volumeFor returns nil if no volume suits. A claim that waits for its first consumer gets only a volume that names it.
func (x *volumeIndex) volumeFor(claim *corev1.PersistentVolumeClaim, waits bool) *corev1.PersistentVolume {
	name := claim.Spec.VolumeName
	if name != "" {
		pv := x.byName[name]
		if pv != nil && (pv.Spec.ClaimRef == nil || volume.IsVolumeBoundToClaim(pv, claim)) {
			return pv
		}
		return nil
	}
	for _, pv := range x.preBound[eventlog.KeyOf(claim)] {
		if suits(pv, claim) {
			return pv
		}
	}
	if waits {
		return nil
	}
	return x.suitableFor(claim).smallestUnclaimed(*claim.Spec.Resources.Requests.Storage())
}

// suits asks the volume controller's own rule. That fails only on a bad selector, which has been refused before.
func suits(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	match, _ := volume.FindMatchingVolume(claim, []*corev1.PersistentVolume{pv}, nil, nil, false, true)
	return match != nil && volume.CheckAccessModes(claim, pv)
}

// suitableFor lists the volumes that would suit a claim if it asked for no storage at all.
func (x *volumeIndex) suitableFor(claim *corev1.PersistentVolumeClaim) *volumeList {
	class := volume.GetPersistentVolumeClaimClass(claim)
	anySize := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName:          &class,
		AccessModes:               claim.Spec.AccessModes,
		Selector:                  claim.Spec.Selector,
		VolumeMode:                claim.Spec.VolumeMode,
		VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName,
	}}
	setDefault(&anySize.Spec.Selector, metav1.LabelSelector{}) // A claim without a selector accepts any labels.
	key, _ := anySize.Spec.Marshal()                           // A decoded object always marshals.
	if list, known := x.suitable[string(key)]; known {
		return list
	}
	list := &volumeList{}
	selector, _ := metav1.LabelSelectorAsSelector(anySize.Spec.Selector)
	for _, position := range x.byClass.matching(class, selector) {
		pv := x.unclaimed[position]
		if suits(pv, anySize) {
			list.volumes = append(list.volumes, pv)
			list.next = append(list.next, len(list.volumes))
		}
	}
	x.suitable[string(key)] = list
	return list
}

// volumeList holds volumes from the smallest to the largest. Claims take them while the list is in use.
type volumeList struct {
	volumes []*corev1.PersistentVolume
	// next says where to go on from a volume that is taken. All volumes in between are taken too.
	next []int
}

func (l *volumeList) smallestUnclaimed(size resource.Quantity) *corev1.PersistentVolume {
	start, _ := slices.BinarySearchFunc(l.volumes, size, compareCapacity)
	found := start
	for found < len(l.volumes) && l.volumes[found].Spec.ClaimRef != nil {
		found = l.next[found]
	}
	// Later searches jump over the taken volumes that this one has stepped through.
	for start < found {
		following := l.next[start]
		l.next[start] = found
		start = following
	}
	if found == len(l.volumes) {
		return nil
	}
	return l.volumes[found]
}
