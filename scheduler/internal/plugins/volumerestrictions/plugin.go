package volumerestrictions

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Name is the plugin's name in a configuration.
const Name = "VolumeRestrictions"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.Everything }

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	if len(in.Pod.Value.Spec.Volumes) == 0 {
		return framework.Filtering{}
	}
	f := &filter{cluster: in.Cluster, disks: disksOf(in.Pod)}
	for name, source := range storage.Claims(in.Pod) {
		if source.Ephemeral != nil {
			continue
		}
		claim := storage.Claim(in.Cluster, in.Pod.Namespace, name)
		if claim == nil {
			return framework.Filtering{Reject: storage.NotFound("persistentvolumeclaim", name)}
		}
		key := eventlog.Key{Namespace: in.Pod.Namespace, Name: name}
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && len(in.Cluster.ClaimUsers(key)) > 0 {
			f.inUse = append(f.inUse, key)
		}
	}
	if len(f.disks)+len(f.inUse) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: f}
}

func (plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	switch change.Kind {
	case eventlog.KindNode:
		return change.Old == nil
	case eventlog.KindPersistentVolumeClaim:
		return change.Old != change.New && storage.Uses(in.Pod, change.Key)
	case eventlog.KindPod:
		gone := storage.Unmounted(change)
		return gone != nil && (sharesClaim(in.Pod, gone) || disksOf(in.Pod).conflictWith(gone) != nil)
	default:
		return false
	}
}

func sharesClaim(pod, other *cluster.Pod) bool {
	if pod.Namespace != other.Namespace {
		return false
	}
	own := map[string]bool{}
	for name := range storage.Claims(pod) {
		own[name] = true
	}
	for name := range storage.Claims(other) {
		if own[name] {
			return true
		}
	}
	return false
}
