package nodevolumelimits

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// countedKinds are the kinds whose changes fullNodes follows one by one. A change to a StorageClass makes it start over.
var countedKinds = [...]eventlog.Kind{
	eventlog.KindCSINode, eventlog.KindVolumeAttachment, eventlog.KindPersistentVolume, eventlog.KindPersistentVolumeClaim,
}

// fullNodes knows which nodes have no room for a number of further volumes of one driver.
type fullNodes struct {
	driver driver
	wanted int
	full   []bool // by slot
	// relievedAt is the last totalVersion at which a node may have stopped being full although its pods stayed the same.
	relievedAt uint64

	// Both maps may list too many slots, which costs only a needless count. When they have
	// gathered maxEntries, they are built afresh.
	holding             map[volume][]int32       // the full nodes that have a volume
	reading             map[eventlog.Key][]int32 // the nodes whose count read a claim, a volume or an attachment
	entries, maxEntries int

	position uint64 // in the cluster's Edits
	versions [len(countedKinds)]uint64
}

// fullNodesOf returns the full nodes as of now.
func fullNodesOf(counter *counter, d driver, wanted int) *fullNodes {
	c := counter.cluster
	key := fmt.Sprintln(d.name, d.defaultLimit, wanted)
	n := cluster.Derive(c, key, func() *fullNodes { return &fullNodes{driver: d, wanted: wanted} }, eventlog.KindStorageClass)
	if stale, known := n.staleSlots(counter); known {
		n.update(counter, stale)
	} else {
		n.rebuild(counter)
	}
	n.position = c.Edits.End()
	for i, kind := range countedKinds {
		n.versions[i] = c.Version(kind)
	}
	return n
}

// totalVersion rises whenever an object changes that a count may read, other than a node or a pod.
func totalVersion(c *cluster.Cluster) uint64 {
	total := c.Version(eventlog.KindStorageClass)
	for _, kind := range countedKinds {
		total += c.Version(kind)
	}
	return total
}

// staleSlots returns the slots that must be counted again, or false if all must.
// The value for a slot says whether the node or its pods have changed.
func (n *fullNodes) staleSlots(counter *counter) (map[int32]bool, bool) {
	c := counter.cluster
	edited, known := c.Edits.Since(n.position)
	if !known || n.entries >= n.maxEntries {
		return nil, false
	}
	stale := map[int32]bool{}
	for i, kind := range countedKinds {
		keys, known := c.ChangedSince(kind, n.versions[i])
		if !known {
			return nil, false
		}
		for _, key := range keys {
			for _, slot := range n.reading[key] {
				stale[slot] = false
			}
			if node := c.Node(counter.nodeOf(kind, key)); node != nil {
				stale[int32(node.Slot)] = false
			}
		}
	}
	for _, slot := range edited {
		stale[slot] = true
	}
	return stale, true
}

// nodeOf returns the name of the node that a CSINode or a VolumeAttachment is about, or "".
func (c *counter) nodeOf(kind eventlog.Kind, key eventlog.Key) string {
	if kind == eventlog.KindCSINode {
		return key.Name
	}
	if attachment := c.attachments.byName[key.Name]; kind == eventlog.KindVolumeAttachment && attachment != nil {
		return attachment.Spec.NodeName
	}
	return ""
}

func (n *fullNodes) update(counter *counter, stale map[int32]bool) {
	c := counter.cluster
	n.full = append(n.full, make([]bool, len(c.Nodes)-len(n.full))...)
	for slot, edited := range stale {
		full := n.recount(counter, c.Nodes[slot])
		if n.full[slot] && !full && !edited {
			n.relievedAt = totalVersion(c)
		}
		n.full[slot] = full
	}
}

func (n *fullNodes) rebuild(counter *counter) {
	c := counter.cluster
	*n = fullNodes{
		driver: n.driver, wanted: n.wanted, full: make([]bool, len(c.Nodes)), relievedAt: totalVersion(c),
		holding: map[volume][]int32{}, reading: map[eventlog.Key][]int32{},
	}
	for slot, node := range c.Nodes {
		n.full[slot] = n.recount(counter, node)
	}
	n.maxEntries = 4*n.entries + 16*len(c.Nodes)
}

// recount says whether a node is full, and notes what that depends on.
func (n *fullNodes) recount(counter *counter, node *cluster.Node) (full bool) {
	limit := n.driver.limit(counter.cluster, node)
	if limit == unlimited || counter.upperBound(node)+n.wanted <= limit {
		return false
	}
	n.noteReads(counter, node)
	count := counter.count(node, n.driver.name, nil)
	if count.total()+n.wanted <= limit {
		return false
	}
	for v := range counter.counted {
		n.holding[v] = append(n.holding[v], int32(node.Slot))
	}
	n.entries += count.total()
	return true
}

func (n *fullNodes) noteReads(counter *counter, node *cluster.Node) {
	note := func(namespace, name string) {
		key := eventlog.Key{Namespace: namespace, Name: name}
		n.reading[key] = append(n.reading[key], int32(node.Slot))
		n.entries++
	}
	for _, pod := range node.Pods {
		for name := range storage.Claims(pod) {
			note(pod.Namespace, name)
			if claim := storage.Claim(counter.cluster, pod.Namespace, name); claim != nil {
				note("", claim.Spec.VolumeName)
			}
		}
	}
	for _, attachment := range counter.attachments.byNode[node.Name] {
		note("", attachment.Name)
		note("", ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""))
	}
}
