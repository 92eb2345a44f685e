package volumebinding

import (
	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

func (*plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	switch change.Kind {
	case eventlog.KindNode:
		return storage.Relabelled(change)
	case eventlog.KindCSINode:
		return migratedPlugins(change.Old) != migratedPlugins(change.New)
	case eventlog.KindPersistentVolumeClaim:
		return storage.Uses(in.Pod, change.Key)
	case eventlog.KindPersistentVolume, eventlog.KindStorageClass, eventlog.KindCSIDriver, eventlog.KindCSIStorageCapacity:
		for name := range storage.Claims(in.Pod) {
			if claim := storage.Claim(in.Cluster, in.Pod.Namespace, name); claim != nil && concerns(in.Cluster, change, claim) {
				return true
			}
		}
		return false
	default:
		return false
	}
}

func migratedPlugins(csiNode *projector.Object) string {
	if csiNode == nil {
		return ""
	}
	return csiNode.Value.GetAnnotations()[corev1.MigratedPluginsAnnotationKey]
}

func concerns(c *cluster.Cluster, change *cluster.Change, claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.VolumeName != "" {
		return change.Kind == eventlog.KindPersistentVolume && change.Key.Name == claim.Spec.VolumeName && change.Old != change.New
	}
	switch change.Kind {
	case eventlog.KindPersistentVolume:
		// The old version matters because a volume that was kept for the claim barred it from all others.
		return candidate(c, change.New, claim) || candidate(c, change.Old, claim)
	case eventlog.KindStorageClass:
		return change.Key.Name == storage.ClassName(claim)
	case eventlog.KindCSIDriver:
		class := storage.Class(c, claim)
		return class != nil && class.Provisioner == change.Key.Name
	default:
		p := newPool(c, change.New)
		return p != nil && p.class == storage.ClassName(claim) && p.largest >= bytesOf(c, claim.Spec.Resources.Requests)
	}
}

func candidate(c *cluster.Cluster, object *projector.Object, claim *corev1.PersistentVolumeClaim) bool {
	pv := projector.As[*corev1.PersistentVolume](object)
	if pv == nil || volumehelpers.GetPersistentVolumeClass(pv) != storage.ClassName(claim) ||
		bytesOf(c, pv.Spec.Capacity) < bytesOf(c, claim.Spec.Resources.Requests) {
		return false
	}
	owner := ownerOf(c.State, pv)
	return owner == eventlog.Ref{} || owns(refOf(claim), owner)
}
