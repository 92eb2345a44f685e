package cluster

// NodeCopy is a copy of a node on which pods can be added and removed, as
// preemption and nominations need. It reuses its memory from node to node, and
// does not keep Pods in order.
type NodeCopy struct{ Node }

// Reset starts over from a node, which may be another copy.
func (n *NodeCopy) Reset(node *Node) {
	pods := append(n.Pods[:0], node.Pods...)
	scalars := append(n.Requested.scalars[:0], node.Requested.scalars...)
	added := append(n.Added[:0], node.Added...)
	removed := append(n.Removed[:0], node.Removed...)
	n.Node = *node
	n.Pods = pods
	n.Requested.scalars = scalars
	n.Added = added
	n.Removed = removed
}

// Add puts a pod on the copy: a nominee, or one that Remove took off.
func (n *NodeCopy) Add(pod *Pod) {
	n.Pods = append(n.Pods, pod)
	n.count(pod.Usage, +1)
	if pod.Node == nil {
		n.Added = append(n.Added, pod)
	} else {
		n.Removed = withoutUnordered(n.Removed, pod)
	}
}

// Remove takes one of the node's own pods off the copy.
func (n *NodeCopy) Remove(pod *Pod) {
	n.Pods = withoutUnordered(n.Pods, pod)
	n.Removed = append(n.Removed, pod)
	n.count(pod.Usage, -1)
}

func withoutUnordered(pods []*Pod, pod *Pod) []*Pod {
	last := len(pods) - 1
	for i := last; i >= 0; i-- {
		if pods[i] == pod {
			pods[i] = pods[last]
			return pods[:last]
		}
	}
	return pods
}

// MatchDelta returns by how much a copy changes the number of pods that match.
func (n *Node) MatchDelta(matches func(*Pod) bool) (delta int32) {
	for _, pod := range n.Added {
		if matches(pod) {
			delta++
		}
	}
	for _, pod := range n.Removed {
		if matches(pod) {
			delta--
		}
	}
	return delta
}

// Altered reports whether the node is a NodeCopy that differs from the real one.
func (n *Node) Altered() bool { return len(n.Added)+len(n.Removed) > 0 }
