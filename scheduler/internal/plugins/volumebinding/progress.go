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
	if c.State.PodOf(d.Pod) == nil {
		return false, "pod does not exist any more: " + storage.NotFound("pod", d.Pod.Name)
	}
	p := progress{cluster: c, node: node, written: written}
	ready = true
	for _, choice := range d.Volumes {
		done, failure := p.check(choice)
		if failure != "" {
			return false, failure
		}
		ready = ready && done
	}
	return ready, ""
}

// progress checks the claims of one decision.
type progress struct {
	cluster *cluster.Cluster
	node    *cluster.Node
	written []eventlog.Write
}

func (p progress) check(choice eventlog.VolumeChoice) (done bool, failure string) {
	claim := storage.Claim(p.cluster, choice.Claim.Namespace, choice.Claim.Name)
	switch {
	case claim == nil || claim.UID != choice.Claim.UID:
		return false, "failed to check binding: " + storage.NotFound("persistentvolumeclaim", choice.Claim.Name)
	case isBound(claim):
		return p.checkBound(claim, choice)
	case choice.Volume != "":
		return false, p.checkVolume(choice)
	default:
		return false, p.checkProvisioning(claim)
	}
}

// checkBound judges the volume that the claim got, which need not be the one that was chosen.
func (p progress) checkBound(claim *corev1.PersistentVolumeClaim, choice eventlog.VolumeChoice) (done bool, failure string) {
	b := newBoundClaim(p.cluster, claim)
	nodes, err := b.affinityOn(p.cluster, p.node)
	switch {
	case b.missing && b.volume == choice.Volume:
		return false, p.checkVolume(choice)
	case b.missing:
		return false, "" // a new volume can be seen later than its claim
	case err != nil:
		return false, err.Error()
	case !nodes.matches(p.node.Object.Labels):
		return false, fmt.Sprintf("pv %q node affinity doesn't match node %q: no matching NodeSelectorTerms", b.volume, p.node.Name)
	default:
		return true, ""
	}
}

func (p progress) checkVolume(choice eventlog.VolumeChoice) (failure string) {
	pv := storage.Volume(p.cluster, choice.Volume)
	if pv == nil {
		return "failed to check binding: " + storage.NotFound("persistentvolume", choice.Volume)
	}
	if !p.caughtUp(eventlog.KindPersistentVolume, eventlog.Key{Name: pv.Name}) {
		return ""
	}
	if pv.Spec.ClaimRef == nil || !owns(choice.Claim, ownerOf(p.cluster.State, pv)) {
		return fmt.Sprintf("ClaimRef got reset for pv %q", pv.Name)
	}
	return ""
}

// checkProvisioning sees a provisioner give up, which it does by removing the selected node.
func (p progress) checkProvisioning(claim *corev1.PersistentVolumeClaim) (failure string) {
	if !p.caughtUp(eventlog.KindPersistentVolumeClaim, eventlog.KeyOf(claim)) || claim.Annotations[volumehelpers.AnnSelectedNode] == p.node.Name {
		return ""
	}
	return fmt.Sprintf("provisioning failed for PVC %q", claim.Name)
}

// caughtUp reports whether the state has caught up with the binder's write to an object that exists.
func (p progress) caughtUp(kind eventlog.Kind, key eventlog.Key) bool {
	i := slices.IndexFunc(p.written, func(write eventlog.Write) bool { return write.Kind == kind && write.Key == key })
	return i >= 0 && p.cluster.State.Get(kind, key).Version >= p.written[i].Version
}
