package cluster

// NodeCopy is a copy of a node on which pods can be added and removed, as
// preemption and nominations need. It reuses its memory from node to node, and
// does not keep Pods in order.
type NodeCopy struct{ Node }

// Reset makes the trial a copy of node, which may be another trial.
func (t *NodeCopy) Reset(node *Node) {
	pods, scalars, added, removed := t.Pods[:0], t.Requested.scalars[:0], t.Added[:0], t.Removed[:0]
	t.Node = *node
	t.Pods, t.Requested.scalars = append(pods, node.Pods...), append(scalars, node.Requested.scalars...)
	t.Added, t.Removed = append(added, node.Added...), append(removed, node.Removed...)
}

// Add puts a pod on the trial: a nominee, or one that Remove took off.
func (t *NodeCopy) Add(pod *Pod) {
	t.Pods = append(t.Pods, pod)
	t.count(pod.Usage, +1)
	if pod.Node == nil {
		t.Added = append(t.Added, pod)
	} else {
		t.Removed = withoutUnordered(t.Removed, pod)
	}
}

// Remove takes one of the node's own pods off the trial.
func (t *NodeCopy) Remove(pod *Pod) {
	t.Pods, t.Removed = withoutUnordered(t.Pods, pod), append(t.Removed, pod)
	t.count(pod.Usage, -1)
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

// MatchDelta returns by how much a trial changes the number of pods that match.
func (n *Node) MatchDelta(matches func(*Pod) bool) (shift int32) {
	for _, pod := range n.Added {
		if matches(pod) {
			shift++
		}
	}
	for _, pod := range n.Removed {
		if matches(pod) {
			shift--
		}
	}
	return shift
}

// Altered reports whether the node is a trial that differs from the real one.
func (n *Node) Altered() bool { return len(n.Added)+len(n.Removed) > 0 }
