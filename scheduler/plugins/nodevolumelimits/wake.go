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
		return false // reservations of volumes and claims take no place; their pods do
	}
	switch change.Kind {
	case eventlog.KindNode:
		return change.Old == nil
	case eventlog.KindCSINode:
		return true
	case eventlog.KindStorageClass:
		return change.Old != nil
	case eventlog.KindPersistentVolume:
		// A claim may name it already, and then counted under its class until now.
		return change.Old == nil || replaced(in, change, ofPersistent)
	case eventlog.KindPersistentVolumeClaim:
		return storage.Uses(in.Pod, change.Key) ||
			replaced(in, change, func(claim *corev1.PersistentVolumeClaim) volume { return ofClaim(c, claim) })
	case eventlog.KindVolumeAttachment:
		return replaced(in, change, func(a *storagev1.VolumeAttachment) volume { return ofAttachment(c, a) })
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

// replaced judges a change of the volume that an object stands for.
func replaced[T eventlog.Object](in framework.Input, change *cluster.Change, of func(T) volume) bool {
	before, after := of(projector.As[T](change.Old)), of(projector.As[T](change.New))
	if before == after {
		return false
	}
	// If it is the pod's own volume, the pod no longer shows which driver it had.
	own := change.Kind == eventlog.KindPersistentVolume && bindsTo(in, change.Key.Name)
	return own || helps(in, []volume{before}, []volume{after})
}

func bindsTo(in framework.Input, pv string) bool {
	for name := range storage.Claims(in.Pod) {
		if claim := storage.Claim(in.Cluster, in.Pod.Namespace, name); claim != nil && claim.Spec.VolumeName == pv {
			return true
		}
	}
	return false
}

// helps reports whether a place of one of the pod's drivers came free, or one of its very volumes came to a node.
func helps(in framework.Input, gone, come []volume) bool {
	if len(gone)+len(come) == 0 {
		return false
	}
	return slices.ContainsFunc(volumesOf(in.Cluster, in.Pod), func(wanted volume) bool {
		return slices.ContainsFunc(come, wanted.same) || slices.ContainsFunc(gone, func(v volume) bool { return v.driver == wanted.driver })
	})
}
