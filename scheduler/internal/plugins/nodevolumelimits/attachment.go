package nodevolumelimits

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// attachments finds VolumeAttachments by node. One outlives its pod for as long as the volume takes to detach.
type attachments struct {
	byName map[string]*storagev1.VolumeAttachment
	byNode map[string][]*storagev1.VolumeAttachment // in no fixed order
}

func attachmentsOf(c *cluster.Cluster) *attachments {
	return cluster.Follow(c, eventlog.KindVolumeAttachment, func() *attachments {
		return &attachments{byName: map[string]*storagev1.VolumeAttachment{}, byNode: map[string][]*storagev1.VolumeAttachment{}}
	})
}

func (a *attachments) Update(key eventlog.Key, object *projector.Object) {
	if old := a.byName[key.Name]; old != nil {
		node := old.Spec.NodeName
		a.byNode[node] = slices.DeleteFunc(a.byNode[node], func(other *storagev1.VolumeAttachment) bool { return other == old })
		if len(a.byNode[node]) == 0 {
			delete(a.byNode, node)
		}
		delete(a.byName, key.Name)
	}
	if attachment := projector.As[*storagev1.VolumeAttachment](object); attachment != nil {
		node := attachment.Spec.NodeName
		a.byName[key.Name] = attachment
		a.byNode[node] = append(a.byNode[node], attachment)
	}
}

func attachedVolume(c *cluster.Cluster, attachment *storagev1.VolumeAttachment) volume {
	if attachment == nil || attachment.Spec.Source.PersistentVolumeName == nil {
		return volume{}
	}
	pv := storage.Volume(c, *attachment.Spec.Source.PersistentVolumeName)
	if pv == nil || pv.Spec.CSI == nil {
		return volume{}
	}
	return volume{driver: attachment.Spec.Attacher, handle: pv.Spec.CSI.VolumeHandle}
}
