package volumebinding

import (
	"fmt"
	"slices"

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

// longList is the length from which a list of volumes is sifted once for the claim, and not again for each node.
const longList = 16

// delayed is a claim that waits for its first consumer.
type delayed struct {
	*corev1.PersistentVolumeClaim
	ref      eventlog.Ref
	class    *storagev1.StorageClass
	size     int64
	selector labels.Selector // nil takes any volume

	selected bool // provisioning has begun, for selectedNode
	// selectedNode is the annotation, or the node of the open decision that is about to write it.
	selectedNode string
	promised     *volume // the only volume that it may take
	free         *atlas[*volume]
	sifted       map[**volume][]*volume // by the address of a long list

	allowed reach
	metered bool // the driver publishes its capacity
	pools   *atlas[*pool]
}

func refOf(claim *corev1.PersistentVolumeClaim) eventlog.Ref {
	return eventlog.Ref{Key: eventlog.Key{Namespace: claim.Namespace, Name: claim.Name}, UID: claim.UID}
}

func newDelayed(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) (*delayed, error) {
	d := &delayed{PersistentVolumeClaim: claim, ref: refOf(claim), class: storage.Class(c, claim), size: bytesOf(c, claim.Spec.Resources.Requests)}
	d.allowed = classReach(d.class.AllowedTopologies)
	driver := projector.Find[*storagev1.CSIDriver](c.State, eventlog.KindCSIDriver, "", d.class.Provisioner)
	if _, sized := claim.Spec.Resources.Requests[corev1.ResourceStorage]; sized && driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false) {
		d.metered, d.pools = true, poolsOf(c).byClass[d.class.Name]
	}
	if holders := c.State.Holders(eventlog.KindPersistentVolumeClaim, d.ref.Key); len(holders) > 0 {
		d.selectedNode, d.selected = holders[len(holders)-1].Node, true
	} else {
		d.selectedNode, d.selected = claim.Annotations[volumehelpers.AnnSelectedNode]
	}
	if d.selected {
		return d, nil
	}
	return d, d.shop(c)
}

// shop prepares the search among existing volumes.
func (d *delayed) shop(c *cluster.Cluster) (err error) {
	if !c.Behaviours.VolumeAttributesClass && ptr.Deref(d.Spec.VolumeAttributesClassName, "") != "" {
		return errors.Newf("unsupported volumeAttributesClassName is set on claim %s when the feature-gate VolumeAttributesClass is disabled", d.ref.Key)
	}
	if d.Spec.Selector != nil {
		if d.selector, err = metav1.LabelSelectorAsSelector(d.Spec.Selector); err != nil {
			return errors.Wrapf(err, "the selector of claim %s", d.ref.Key)
		}
	}
	volumes := stockOf(c)
	for _, v := range volumes.owned[d.ref.Key] {
		if v.class == d.class.Name && owns(d.ref, v.owner) && d.flaw(v) == "" {
			d.promised = v
			return nil
		}
	}
	d.free = volumes.free[d.class.Name]
	return nil
}

// flaw says why a volume of the claim's class will not do on any node, or returns "".
func (d *delayed) flaw(v *volume) string {
	switch {
	case v.size < d.size:
		return "too small"
	case volumehelpers.CheckVolumeModeMismatches(&d.Spec, &v.Spec):
		return "of another volumeMode"
	case ptr.Deref(d.Spec.VolumeAttributesClassName, "") != ptr.Deref(v.Spec.VolumeAttributesClassName, ""):
		return "of another volumeAttributesClassName"
	case v.DeletionTimestamp != nil:
		return "being deleted"
	case !v.free():
		return "" // whoever promised it has judged the rest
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

// wishes is equal for claims that flaw tells apart only by their size.
func (d *delayed) wishes() string {
	var selector string
	if d.selector != nil {
		selector = d.selector.String()
	}
	return fmt.Sprintf("%q %q %q %q %q", d.class.Name, ptr.Deref(d.Spec.VolumeMode, ""), ptr.Deref(d.Spec.VolumeAttributesClassName, ""), d.Spec.AccessModes, selector)
}

// match returns the smallest volume that suits the claim on a node and is not taken, or nil.
// It passes over the free volumes that come before from, unless that is nil.
func (d *delayed) match(nodeLabels map[string]string, taken volumeSet, from *volume) (best *volume) {
	if d.promised != nil && d.promised.reach.covers(nodeLabels) {
		return d.promised
	}
	for list := range d.free.near(nodeLabels) {
		if from == nil {
			list = d.sift(list)
		} else {
			first, _ := slices.BinarySearchFunc(list, from, (*volume).compare)
			list = list[first:]
		}
		for _, v := range list {
			if d.flaw(v) == "" && !taken[v.PersistentVolume] && v.reach.covers(nodeLabels) {
				if best == nil || v.compare(best) < 0 {
					best = v
				}
				break
			}
		}
	}
	return best
}

func (d *delayed) sift(list []*volume) []*volume {
	if len(list) < longList {
		return list
	}
	suitable, ok := d.sifted[&list[0]]
	if !ok {
		suitable = slices.DeleteFunc(slices.Clone(list), func(v *volume) bool { return d.flaw(v) != "" })
		if d.sifted == nil {
			d.sifted = map[**volume][]*volume{}
		}
		d.sifted[&list[0]] = suitable
	}
	return suitable
}

func (d *delayed) hasProvisioner() bool {
	return d.class.Provisioner != "" && d.class.Provisioner != volumehelpers.NotSupportedProvisioner
}

// provision says what keeps a volume from being made for a node.
func (d *delayed) provision(nodeLabels map[string]string) fault {
	if !d.hasProvisioner() || !d.allowed.covers(nodeLabels) {
		return noVolume
	}
	if d.metered {
		if p := roomiest(d.pools, nodeLabels); p == nil || p.largest < d.size {
			return noSpace
		}
	}
	return 0
}
