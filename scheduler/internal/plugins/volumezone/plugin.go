package volumezone

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Name is the plugin's name in a configuration.
const Name = "VolumeZone"

// Annotations are those that the plugin reads.
var Annotations = []string{corev1.BetaStorageClassAnnotation}

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.Everything }

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	var zones []zone
	for name, source := range storage.Claims(in.Pod) {
		if source.Ephemeral != nil {
			continue
		}
		volume, reject := boundVolume(in, name)
		if reject != "" {
			return framework.Filtering{Reject: reject}
		}
		if volume != nil {
			zones = append(zones, zonesOf(volume, name)...)
		}
	}
	if len(zones) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: &filter{zones: zones}}
}

// boundVolume returns a claim's volume, or why the pod is rejected.
// It returns neither for a claim that waits for its first consumer.
func boundVolume(in framework.Input, name string) (volume *corev1.PersistentVolume, reject string) {
	claim := storage.Claim(in.Cluster, in.Pod.Namespace, name)
	if claim == nil {
		return nil, storage.NotFound("persistentvolumeclaim", name)
	}
	if claim.Spec.VolumeName != "" {
		volume = storage.Volume(in.Cluster, claim.Spec.VolumeName)
		if volume == nil {
			return nil, storage.NotFound("persistentvolume", claim.Spec.VolumeName)
		}
		return volume, ""
	}
	class := storage.Class(in.Cluster, claim)
	switch {
	case storage.ClassName(claim) == "":
		return nil, "PersistentVolumeClaim had no pv name and storageClass name"
	case class == nil:
		return nil, storage.NotFound("storageclass.storage.k8s.io", storage.ClassName(claim))
	case !storage.DelaysBinding(class):
		return nil, "PersistentVolume had no name"
	default:
		return nil, ""
	}
}

func (plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	switch change.Kind {
	case eventlog.KindNode:
		return storage.Relabelled(change)
	case eventlog.KindPersistentVolumeClaim:
		return change.Old != change.New && storage.Uses(in.Pod, change.Key)
	case eventlog.KindPersistentVolume:
		return storage.Relabelled(change) && storage.HasClaim(in.Cluster, in.Pod, func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName == change.Key.Name
		})
	case eventlog.KindStorageClass:
		return storage.HasClaim(in.Cluster, in.Pod, func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName == "" && storage.ClassName(claim) == change.Key.Name
		})
	default:
		return false
	}
}
