package volumebinding

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Progress says whether all the claims that a decision settled are bound to volumes
// that its node reaches, or why they never will be. With neither, the binding waits.
//
// written has the version that the binder wrote or found for each volume and claim.
// An older object is no evidence of failure. A bound claim counts whatever its
// version: binding is final, and the version found may be one that was never logged.
func Progress(c *cluster.Cluster, d *eventlog.Decision, written []eventlog.Write) (ready bool, failure string) {
	node := c.Node(d.Node)
	if node == nil {
		return false, fmt.Sprintf("failed to get node %q: %s", d.Node, storage.NotFound("node", d.Node))
	}
	if pod := c.State.Pod(d.Pod.Key); pod == nil || pod.UID != d.Pod.UID {
		return false, "pod does not exist any more: " + storage.NotFound("pod", d.Pod.Name)
	}
	w := waiter{c, node, written}
	ready = true
	for _, choice := range d.Volumes {
		done, failure := w.check(choice)
		if failure != "" {
			return false, failure
		}
		ready = ready && done
	}
	return ready, ""
}

type waiter struct {
	cluster *cluster.Cluster
	node    *cluster.Node
	written []eventlog.Write
}

func (w waiter) check(choice eventlog.VolumeChoice) (done bool, failure string) {
	switch claim := storage.Claim(w.cluster, choice.Claim.Namespace, choice.Claim.Name); {
	case claim == nil || claim.UID != choice.Claim.UID:
		return false, "failed to check binding: " + storage.NotFound("persistentvolumeclaim", choice.Claim.Name)
	case isBound(claim):
		return w.checkBound(claim, choice)
	case choice.Volume != "":
		return false, w.checkVolume(choice)
	default:
		return false, w.checkProvisioning(claim)
	}
}

// checkBound judges the volume that the claim got, which need not be the one that was chosen.
func (w waiter) checkBound(claim *corev1.PersistentVolumeClaim, choice eventlog.VolumeChoice) (done bool, failure string) {
	b := newBinding(w.cluster, claim.Name, claim.Spec.VolumeName)
	switch r, err := b.reachOn(w.cluster, w.node); {
	case b.missing && b.volume == choice.Volume:
		return false, w.checkVolume(choice)
	case b.missing:
		return false, "" // a new volume can be seen later than its claim
	case err != nil:
		return false, err.Error()
	case !r.covers(w.node.Object.Labels):
		return false, fmt.Sprintf("pv %q node affinity doesn't match node %q: no matching NodeSelectorTerms", b.volume, w.node.Name)
	default:
		return true, ""
	}
}

func (w waiter) checkVolume(choice eventlog.VolumeChoice) (failure string) {
	pv := storage.Volume(w.cluster, choice.Volume)
	if pv == nil {
		return "failed to check binding: " + storage.NotFound("persistentvolume", choice.Volume)
	}
	if !w.current(eventlog.KindPersistentVolume, eventlog.Key{Name: pv.Name}) {
		return ""
	}
	if pv.Spec.ClaimRef == nil || !owns(choice.Claim, ownerOf(w.cluster.State, pv)) {
		return fmt.Sprintf("ClaimRef got reset for pv %q", pv.Name)
	}
	return ""
}

// checkProvisioning sees a provisioner give up, which it does by removing the selected node.
func (w waiter) checkProvisioning(claim *corev1.PersistentVolumeClaim) (failure string) {
	if !w.current(eventlog.KindPersistentVolumeClaim, refOf(claim).Key) || claim.Annotations[volumehelpers.AnnSelectedNode] == w.node.Name {
		return ""
	}
	return fmt.Sprintf("provisioning failed for PVC %q", claim.Name)
}

// current reports whether the state has caught up with the binder's write to an object that exists.
func (w waiter) current(kind eventlog.Kind, key eventlog.Key) bool {
	i := slices.IndexFunc(w.written, func(write eventlog.Write) bool { return write.Kind == kind && write.Key == key })
	return i >= 0 && w.cluster.State.Get(kind, key).Version >= w.written[i].Version
}
