package volumerestrictions

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// disk is a block device that a pod names directly, with no claim.
type disk struct {
	kind, name string
	pool       string   // RBD only
	monitors   []string // RBD only: they tell Ceph clusters apart
	shareable  bool
	position   int // among the pod's volumes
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

// address is one way to reach a disk. Two pods use the same disk if they have an address in common.
type address struct{ kind, name, pool, monitor string }

// anyMonitor stands for all monitors. No real monitor has this name.
const anyMonitor = "\x00"

// disks are a pod's disks, by address.
type disks map[address]uses

// uses are the pod's first disk at an address, and the first there that cannot be shared.
type uses struct{ first, firstExclusive *disk }

func disksOf(pod *cluster.Pod) (all disks) {
	for i := range pod.Value.Spec.Volumes {
		found, ok := diskOf(&pod.Value.Spec.Volumes[i])
		if !ok {
			continue
		}
		if all == nil {
			all = disks{}
		}
		d := new(found)
		d.position = i
		if len(d.monitors) == 0 {
			all.add(d, anyMonitor)
		}
		for _, monitor := range d.monitors {
			all.add(d, monitor)
		}
	}
	return all
}

func (d *disk) at(monitor string) address {
	return address{kind: d.kind, name: d.name, pool: d.pool, monitor: monitor}
}

func (all disks) add(d *disk, monitor string) {
	u := all[d.at(monitor)]
	u.first = earlier(u.first, d)
	if !d.shareable {
		u.firstExclusive = earlier(u.firstExclusive, d)
	}
	all[d.at(monitor)] = u
}

// excludedBy returns the first of the disks that cannot be used beside another pod's, or nil.
func (all disks) excludedBy(theirs *disk) *disk {
	excludedAt := func(monitor string) *disk {
		if theirs.shareable {
			return all[theirs.at(monitor)].firstExclusive
		}
		return all[theirs.at(monitor)].first
	}
	first := excludedAt(anyMonitor)
	for _, monitor := range theirs.monitors {
		first = earlier(first, excludedAt(monitor))
	}
	return first
}

// earlier returns the disk that comes first in the pod's spec. Either may be nil.
func earlier(a, b *disk) *disk {
	if a == nil || b != nil && b.position < a.position {
		return b
	}
	return a
}

// conflictWith returns one of the disks that cannot be used beside another pod, or nil.
func (all disks) conflictWith(pod *cluster.Pod) *disk {
	volumes := pod.Value.Spec.Volumes
	for i := range volumes {
		theirs, ok := diskOf(&volumes[i])
		if !ok {
			continue
		}
		if excluded := all.excludedBy(&theirs); excluded != nil {
			return excluded
		}
	}
	return nil
}
