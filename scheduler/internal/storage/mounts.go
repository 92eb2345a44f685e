package storage

import "github.com/berth-scheduler/berth/scheduler/internal/cluster"

// Mounts counts the volumes that each node's pods name, repeats included. Most
// nodes can be passed on that bound alone, without a look at their pods.
type Mounts struct {
	bySlot   []int
	position uint64 // in the cluster's Edits
}

// CountMounts returns the counts as of now.
func CountMounts(c *cluster.Cluster) *Mounts {
	m := cluster.Derive(c, "", func() *Mounts { return &Mounts{} })
	if slots, known := c.Edits.Since(m.position); known && len(m.bySlot) == len(c.Nodes) {
		for _, slot := range slots {
			m.bySlot[slot] = mounts(c.Nodes[slot].Pods)
		}
	} else {
		m.bySlot = m.bySlot[:0]
		for _, node := range c.Nodes {
			m.bySlot = append(m.bySlot, mounts(node.Pods))
		}
	}
	m.position = c.Edits.End()
	return m
}

// On returns the count for a node, which may be a trial.
func (m *Mounts) On(node *cluster.Node) int {
	return m.bySlot[node.Slot] + mounts(node.Added) - mounts(node.Removed)
}

func mounts(pods []*cluster.Pod) (count int) {
	for _, pod := range pods {
		for i := range pod.Value.Spec.Volumes {
			// These three attach nothing, and are common enough to spoil the bound.
			if v := &pod.Value.Spec.Volumes[i]; v.EmptyDir == nil && v.HostPath == nil && v.Image == nil {
				count++
			}
		}
	}
	return count
}
