package nodevolumelimits

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

func (*plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	c := in.Cluster
	if change.Kind == eventlog.KindPod {
		return helps(in, volumesOf(c, storage.Unmounted(change)), volumesOf(c, storage.Mounted(change)))
	}
	if change.Old == change.New {
		return false // a reserved volume or claim counts through its pod, so the reservation changes nothing
	}
	switch change.Kind {
	case eventlog.KindNode:
		return change.Old == nil
	case eventlog.KindCSINode:
		return true
	case eventlog.KindCSIDriver:
		usesDriver := func(v volume) bool { return v.driver == change.Key.Name }
		return c.Behaviours.VolumeLimitScaling && slices.ContainsFunc(volumesOf(c, in.Pod), usesDriver)
	case eventlog.KindStorageClass:
		return change.Old != nil
	case eventlog.KindPersistentVolume:
		// Claims count under their class while their volume is missing, so any driver's count may move.
		before, after := projector.As[*corev1.PersistentVolume](change.Old), projector.As[*corev1.PersistentVolume](change.New)
		return before == nil || after == nil || persistentVolume(before) != persistentVolume(after)
	case eventlog.KindPersistentVolumeClaim:
		before := claimedVolume(c, projector.As[*corev1.PersistentVolumeClaim](change.Old))
		after := claimedVolume(c, projector.As[*corev1.PersistentVolumeClaim](change.New))
		return storage.Uses(in.Pod, change.Key) || (before != after && helps(in, []volume{before}, []volume{after}))
	case eventlog.KindVolumeAttachment:
		before, after := projector.As[*storagev1.VolumeAttachment](change.Old), projector.As[*storagev1.VolumeAttachment](change.New)
		return helps(in, []volume{attachedVolume(c, before)}, []volume{attachedVolume(c, after)})
	default:
		return false
	}
}

func volumesOf(c *cluster.Cluster, pod *cluster.Pod) []volume {
	if pod == nil {
		return nil
	}
	return appendVolumes(nil, c, pod)
}

// helps reports whether a volume of one of the pod's drivers left a node, or one of the pod's own volumes came to one.
func helps(in framework.Input, gone, come []volume) bool {
	if len(gone)+len(come) == 0 {
		return false
	}
	freed := map[string]bool{} // by driver
	for _, v := range gone {
		freed[v.driver] = true
	}
	arrived := map[volume]bool{}
	for _, v := range come {
		arrived[v.identity()] = true
	}
	return slices.ContainsFunc(volumesOf(in.Cluster, in.Pod), func(wanted volume) bool {
		return freed[wanted.driver] || arrived[wanted.identity()]
	})
}
