package volumerestrictions

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// disk is a block device that a pod spells out.
type disk struct {
	kind, name string
	pool       string   // RBD only
	monitors   []string // RBD only: they tell Ceph clusters apart
	shareable  bool
}

func diskOf(v *corev1.Volume) (disk, bool) {
	switch {
	case v.GCEPersistentDisk != nil:
		return disk{kind: "GCE disk", name: v.GCEPersistentDisk.PDName, shareable: v.GCEPersistentDisk.ReadOnly}, true
	case v.AWSElasticBlockStore != nil:
		return disk{kind: "EBS volume", name: v.AWSElasticBlockStore.VolumeID}, true
	case v.ISCSI != nil:
		return disk{kind: "iSCSI target", name: v.ISCSI.IQN, shareable: v.ISCSI.ReadOnly}, true
	case v.RBD != nil:
		return disk{kind: "RBD image", name: v.RBD.RBDImage, pool: v.RBD.RBDPool, monitors: v.RBD.CephMonitors, shareable: v.RBD.ReadOnly}, true
	default:
		return disk{}, false
	}
}

func disksOf(pod *cluster.Pod) (disks []disk) {
	for i := range pod.Value.Spec.Volumes {
		if d, ok := diskOf(&pod.Value.Spec.Volumes[i]); ok {
			disks = append(disks, d)
		}
	}
	return disks
}

func (d *disk) excludes(other *disk) bool {
	if d.kind != other.kind || d.name != other.name || d.pool != other.pool || d.shareable && other.shareable {
		return false
	}
	return len(d.monitors) == 0 || slices.ContainsFunc(d.monitors, func(m string) bool { return slices.Contains(other.monitors, m) })
}

// clash returns one of the disks that the pod stands in the way of, or nil.
func clash(disks []disk, pod *cluster.Pod) *disk {
	volumes := pod.Value.Spec.Volumes
	for i := range volumes {
		theirs, ok := diskOf(&volumes[i])
		for j := 0; ok && j < len(disks); j++ {
			if disks[j].excludes(&theirs) {
				return &disks[j]
			}
		}
	}
	return nil
}
