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

// binding is a claim with its volume.
type binding struct {
	claim, volume string
	missing       bool // there is no such volume
	reach         reach

	// An in-tree volume has another reach on the nodes where its plugin is migrated.
	plugin       string
	migrated     reach
	untranslated error
}

func newBinding(c *cluster.Cluster, claim, volume string) binding {
	b, pv := binding{claim: claim, volume: volume}, storage.Volume(c, volume)
	if pv == nil {
		b.missing = true
		return b
	}
	b.reach, b.plugin = volumeReach(pv), storage.InTreePlugin(pv)
	if b.plugin != "" {
		if pv, b.untranslated = storage.Translate(pv); b.untranslated == nil {
			b.migrated = volumeReach(pv)
		}
	}
	return b
}

func (b *binding) reachOn(c *cluster.Cluster, node *cluster.Node) (reach, error) {
	if b.plugin != "" && storage.Migrated(storage.CSINode(c, node.Name), b.plugin) {
		return b.migrated, b.untranslated
	}
	return b.reach, nil
}
