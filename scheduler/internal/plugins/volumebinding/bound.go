package volumebinding

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// isBound does not read the phase, which the PV controller sets later.
func isBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted)
}

// boundClaim is a claim with its volume.
type boundClaim struct {
	name, volume string
	missing      bool // there is no such volume
	affinity     affinity

	// An in-tree volume has another affinity on the nodes where its plugin is migrated to CSI.
	inTreePlugin   string
	csiAffinity    affinity
	translationErr error

	reachable *storage.NodeCache[bool]
}

func newBoundClaim(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) *boundClaim {
	b := &boundClaim{name: claim.Name, volume: claim.Spec.VolumeName}
	pv := storage.Volume(c, b.volume)
	if pv == nil {
		b.missing = true
		return b
	}
	b.affinity = volumeAffinity(pv)
	b.inTreePlugin = storage.InTreePlugin(pv)
	if b.inTreePlugin != "" {
		pv, b.translationErr = storage.Translate(pv)
		if b.translationErr == nil {
			b.csiAffinity = volumeAffinity(pv)
		}
	}
	return b
}

func (b *boundClaim) affinityOn(c *cluster.Cluster, node *cluster.Node) (affinity, error) {
	if b.inTreePlugin != "" && storage.Migrated(storage.CSINode(c, node.Name), b.inTreePlugin) {
		return b.csiAffinity, b.translationErr
	}
	return b.affinity, nil
}

// check says what keeps a node from using the volume.
func (b *boundClaim) check(c *cluster.Cluster, node *cluster.Node) conflict {
	nodes, err := b.affinityOn(c, node)
	switch {
	case b.missing:
		return volumeMissing
	case err != nil:
		return untranslatable
	case !nodes.matches(node.Object.Labels):
		return wrongNode
	default:
		return 0
	}
}
