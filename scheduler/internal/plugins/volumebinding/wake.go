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
		return storage.HasClaim(in.Cluster, in.Pod, func(claim *corev1.PersistentVolumeClaim) bool { return concerns(in.Cluster, change, claim) })
	default:
		return false
	}
}

func migratedPlugins(csiNode *projector.Object) string {
	if csiNode == nil {
		return ""
	}
	return csiNode.Value().GetAnnotations()[corev1.MigratedPluginsAnnotationKey]
}

// concerns reports whether a change to a volume, a class, a driver or a capacity might help a claim.
func concerns(c *cluster.Cluster, change *cluster.Change, claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.VolumeName != "" {
		return change.Kind == eventlog.KindPersistentVolume && change.Key.Name == claim.Spec.VolumeName && change.Old != change.New
	}
	switch change.Kind {
	case eventlog.KindPersistentVolume:
		// The old version matters because a volume that was kept for the claim barred it from all others.
		return mayTake(c, change.New, claim) || mayTake(c, change.Old, claim)
	case eventlog.KindStorageClass:
		return change.Key.Name == storage.ClassName(claim)
	case eventlog.KindCSIDriver:
		class := storage.Class(c, claim)
		return class != nil && class.Provisioner == change.Key.Name
	default:
		room := newCapacity(c, change.New)
		return room != nil && room.class == storage.ClassName(claim) && room.largest >= bytesOf(c, claim.Spec.Resources.Requests)
	}
}

// mayTake reports whether a volume is of the claim's class, is large enough, and belongs to no other claim.
func mayTake(c *cluster.Cluster, object *projector.Object, claim *corev1.PersistentVolumeClaim) bool {
	pv := projector.As[*corev1.PersistentVolume](object)
	if pv == nil || volumehelpers.GetPersistentVolumeClass(pv) != storage.ClassName(claim) ||
		bytesOf(c, pv.Spec.Capacity) < bytesOf(c, claim.Spec.Resources.Requests) {
		return false
	}
	owner := ownerOf(c.State, pv)
	return owner == eventlog.Ref{} || owns(eventlog.RefOf(claim), owner)
}
