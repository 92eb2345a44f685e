package nodevolumelimits

import (
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

const unlimited = -1

// driver is a CSI driver with its limits.
type driver struct {
	name     string
	stated   statedLimits
	fallback int32
}

// statedLimits has, by slot, what each node's CSINode says of one driver.
type statedLimits []int32

func newDriver(c *cluster.Cluster, name string, defaults map[string]int32) driver {
	d := driver{name: name, fallback: unlimited}
	if limit, ok := defaults[name]; ok {
		d.fallback = limit
	}
	d.stated = cluster.Derive(c, name, func() statedLimits {
		limits := make(statedLimits, len(c.Nodes))
		for slot, node := range c.Nodes {
			limits[slot] = statedLimit(storage.CSINode(c, node.Name), name)
		}
		return limits
	}, eventlog.KindNode, eventlog.KindCSINode)
	return d
}

func statedLimit(node *storagev1.CSINode, driver string) int32 {
	if node == nil {
		return unlimited
	}
	for _, d := range node.Spec.Drivers {
		if d.Name == driver && d.Allocatable != nil && d.Allocatable.Count != nil {
			return *d.Allocatable.Count
		}
	}
	return unlimited
}

func (d *driver) limit(node *cluster.Node) int {
	if stated := d.stated[node.Slot]; stated != unlimited {
		return int(stated)
	}
	return int(d.fallback)
}
