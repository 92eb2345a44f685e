package nodevolumelimits

import (
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

const unlimited = -1

// driver is a CSI driver.
type driver struct {
	name         string
	defaultLimit int // for nodes whose CSINode states none
}

func (d driver) limit(c *cluster.Cluster, node *cluster.Node) int {
	csiNode := storage.CSINode(c, node.Name)
	if csiNode == nil {
		return d.defaultLimit
	}
	for _, stated := range csiNode.Spec.Drivers {
		if stated.Name == d.name && stated.Allocatable != nil && ptr.Deref(stated.Allocatable.Count, unlimited) != unlimited {
			return int(*stated.Allocatable.Count)
		}
	}
	return d.defaultLimit
}

// volumeCount is one driver's volumes on one node.
type volumeCount struct {
	used     int // by the node's pods
	attached int // further ones, which only a VolumeAttachment keeps there
	added    int // by the pod
}

func (c volumeCount) total() int { return c.used + c.attached + c.added }

// counter counts volumes, and reuses its memory from node to node.
type counter struct {
	cluster     *cluster.Cluster
	attachments *attachments
	scratch     []volume
	counted     map[volume]bool // the identities of the volumes in the last count
}

// count counts a driver's volumes on a node, and those of wanted that are not there yet.
func (c *counter) count(node *cluster.Node, driver string, wanted []volume) (count volumeCount) {
	if c.counted == nil {
		c.counted = map[volume]bool{}
	}
	clear(c.counted)
	migrated := portworxMigrated(c.cluster, storage.CSINode(c.cluster, node.Name))
	add := func(v volume, to *int) {
		if v.driver == driver && (migrated || !v.ifMigrated) && !c.counted[v.identity()] {
			c.counted[v.identity()] = true
			*to++
		}
	}
	for _, pod := range node.Pods {
		c.scratch = appendVolumes(c.scratch[:0], c.cluster, pod)
		for _, v := range c.scratch {
			add(v, &count.used)
		}
	}
	for _, attachment := range c.attachments.byNode[node.Name] {
		add(attachedVolume(c.cluster, attachment), &count.attached)
	}
	for _, v := range wanted {
		add(v, &count.added)
	}
	return count
}

// upperBound is a count that no driver's volumes on a node exceed. It looks no claim up, and is enough for most nodes.
func (c *counter) upperBound(node *cluster.Node) int {
	count := len(c.attachments.byNode[node.Name])
	for _, pod := range node.Pods {
		for i := range pod.Value.Spec.Volumes {
			// These three attach nothing, and are common enough to spoil the bound.
			if v := &pod.Value.Spec.Volumes[i]; v.EmptyDir == nil && v.HostPath == nil && v.Image == nil {
				count++
			}
		}
	}
	return count
}
