package volumebinding

import (
	"slices"
	"sort"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// delayedClaim is a claim that waits for its first consumer.
type delayedClaim struct {
	*corev1.PersistentVolumeClaim
	cluster  *cluster.Cluster
	ref      eventlog.Ref
	class    *storagev1.StorageClass
	size     int64
	selector labels.Selector // nil takes any volume

	// selected says that provisioning has begun for selectedNode, which is the claim's
	// annotation or the node of the open decision that is about to write it.
	selected     bool
	selectedNode string

	prebound *volume                 // if set, the only volume that the claim may take
	free     *topologyIndex[*volume] // nil unless the claim looks among free volumes
	trimmed  map[**volume]span       // by the address of a long list

	allowed        affinity // where the class may provision
	tracksCapacity bool     // the driver publishes its capacity
	capacities     *topologyIndex[*capacity]

	// These are nil until the filter is asked about many nodes.
	largestByNode  *storage.NodeCache[*volume]
	allowedByNode  *storage.NodeCache[bool]
	capacityByNode *storage.NodeCache[*capacity]
}

func newDelayedClaim(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) (*delayedClaim, error) {
	d := &delayedClaim{PersistentVolumeClaim: claim, cluster: c, ref: eventlog.RefOf(claim), class: storage.Class(c, claim)}
	d.size = bytesOf(c, claim.Spec.Resources.Requests)
	d.allowed = classAffinity(d.class.AllowedTopologies)
	driver := projector.Find[*storagev1.CSIDriver](c.State, eventlog.KindCSIDriver, "", d.class.Provisioner)
	_, sized := claim.Spec.Resources.Requests[corev1.ResourceStorage]
	d.tracksCapacity = sized && driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false)
	if d.tracksCapacity {
		d.capacities = capacityIndexOf(c).byClass[d.class.Name]
	}
	d.selectedNode, d.selected = claim.Annotations[volumehelpers.AnnSelectedNode]
	if holders := c.State.Holders(eventlog.KindPersistentVolumeClaim, d.ref.Key); len(holders) > 0 {
		d.selected = true
		d.selectedNode = holders[len(holders)-1].Node
	}
	if d.selected {
		return d, nil
	}
	return d, d.prepareSearch()
}

// prepareSearch finds the existing volumes among which the claim may choose.
func (d *delayedClaim) prepareSearch() (err error) {
	if !d.cluster.Behaviours.VolumeAttributesClass && ptr.Deref(d.Spec.VolumeAttributesClassName, "") != "" {
		return errors.Newf("unsupported volumeAttributesClassName is set on claim %s when the feature-gate VolumeAttributesClass is disabled", d.ref.Key)
	}
	if d.Spec.Selector != nil {
		d.selector, err = metav1.LabelSelectorAsSelector(d.Spec.Selector)
		if err != nil {
			return errors.Wrapf(err, "the selector of claim %s", d.ref.Key)
		}
	}
	volumes := volumeIndexOf(d.cluster)
	for _, v := range volumes.owned[d.ref.Key] {
		if v.class == d.class.Name && owns(d.ref, v.owner) && v.size >= d.size && d.mismatch(v) == "" {
			d.prebound = v
			return nil
		}
	}
	d.free = volumes.free[d.class.Name]
	d.trimmed = map[**volume]span{}
	return nil
}

// mismatch says why a volume of the claim's class will not do, whatever its size and its node, or returns "".
func (d *delayedClaim) mismatch(v *volume) string {
	switch {
	case volumehelpers.CheckVolumeModeMismatches(&d.Spec, &v.Spec):
		return "of another volumeMode"
	case ptr.Deref(d.Spec.VolumeAttributesClassName, "") != ptr.Deref(v.Spec.VolumeAttributesClassName, ""):
		return "of another volumeAttributesClassName"
	case v.DeletionTimestamp != nil:
		return "being deleted"
	case !v.free():
		return "" // whoever set its claimRef has judged the rest
	case v.Status.Phase != corev1.VolumeAvailable:
		return "not Available"
	case d.selector != nil && !d.selector.Matches(labels.Set(v.Labels)):
		return "not matching the claim's selector"
	case slices.ContainsFunc(d.Spec.AccessModes, func(m corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.Spec.AccessModes, m) }):
		return "lacking an access mode"
	default:
		return ""
	}
}

// requirements is equal for claims of one class to which mismatch gives the same answers.
func (d *delayedClaim) requirements() string {
	var selector string
	if d.selector != nil {
		selector = d.selector.String()
	}
	mode := ptr.Deref(d.Spec.VolumeMode, "")
	// No name has a space, and the selector is set off by the brackets.
	key := d.class.Name + " " + string(mode) + " " + ptr.Deref(d.Spec.VolumeAttributesClassName, "")
	for _, access := range d.Spec.AccessModes {
		key += " " + string(access)
	}
	return key + " [" + selector + "]"
}

// match returns the smallest volume that suits the claim on a node and is not taken, or nil.
// It passes over the free volumes that come before from, unless that is nil.
func (d *delayedClaim) match(node *cluster.Node, taken volumeSet, from *volume) (best *volume) {
	nodeLabels := node.Object.Labels
	if d.prebound != nil && d.prebound.affinity.matches(nodeLabels) {
		return d.prebound
	}
	if d.largestByNode != nil && !d.hasFreeVolume(int32(node.Slot)) {
		return nil
	}
	for list := range d.free.near(nodeLabels) {
		suitable := d.trim(list)
		if from != nil {
			position, _ := slices.BinarySearchFunc(list, from, (*volume).compare)
			suitable.start = min(max(suitable.start, position), suitable.end)
		}
		list = list[suitable.start:suitable.end]
		i := slices.IndexFunc(list, func(v *volume) bool {
			return d.mismatch(v) == "" && !taken[v.PersistentVolume] && v.affinity.matches(nodeLabels)
		})
		if i >= 0 && (best == nil || list[i].compare(best) < 0) {
			best = list[i]
		}
	}
	return best
}

// span is a part of a list.
type span struct{ start, end int }

// trim returns the part of a list that holds all the volumes that suit the claim. It ends after the last one
// that would suit a claim of any size. Many nodes share a zone's long list, so that is trimmed only once.
func (d *delayedClaim) trim(list []*volume) span {
	const longList = 16
	if len(list) >= longList {
		if part, known := d.trimmed[&list[0]]; known {
			return part
		}
	}
	part := span{end: len(list)}
	for part.end > 0 && d.mismatch(list[part.end-1]) != "" {
		part.end--
	}
	part.start = sort.Search(part.end, func(i int) bool { return list[i].size >= d.size })
	for part.start < part.end && d.mismatch(list[part.start]) != "" {
		part.start++
	}
	if len(list) >= longList {
		d.trimmed[&list[0]] = part
	}
	return part
}

func (d *delayedClaim) hasProvisioner() bool {
	return d.class.Provisioner != "" && d.class.Provisioner != volumehelpers.NotSupportedProvisioner
}

// checkProvisioning says what keeps a volume from being made for the node in a slot.
func (d *delayedClaim) checkProvisioning(slot int32) conflict {
	allows := func(slot int32) bool { return d.allowed.matches(d.labelsAt(slot)) }
	if !d.hasProvisioner() || !d.allowedByNode.Get(slot, allows) {
		return noVolume
	}
	if !d.tracksCapacity {
		return 0
	}
	if room := d.capacityByNode.Get(slot, d.capacityAt); room == nil || room.largest < d.size {
		return noSpace
	}
	return 0
}

func (d *delayedClaim) capacityAt(slot int32) *capacity {
	return largestCapacity(d.capacities, d.labelsAt(slot))
}

func (d *delayedClaim) labelsAt(slot int32) map[string]string {
	return d.cluster.Nodes[slot].Object.Labels
}
