package cluster

import "slices"

// fewNodes are quicker to search than to keep a map for. Most apps are on few nodes.
const fewNodes = 8

// NodeCount counts some pods on one node, which may have no slot.
type NodeCount struct {
	Node       *Node
	Pods, Live int32 // Live leaves out the terminating ones
}

// NodeCounts counts some pods by node, and has no entry for a node with none.
type NodeCounts struct {
	List []NodeCount // in no fixed order

	index map[*Node]int // into List; nil while that is short
}

func (s *NodeCounts) count(pod *Pod, sign int32) {
	i := s.find(pod.Node)
	if i < 0 {
		i = s.insert(pod.Node)
	}
	count := &s.List[i]
	count.Pods += sign
	if !pod.Terminating {
		count.Live += sign
	}
	if count.Pods == 0 {
		s.remove(i)
	}
}

func (s *NodeCounts) find(node *Node) int {
	if s.index == nil {
		return slices.IndexFunc(s.List, func(count NodeCount) bool { return count.Node == node })
	}
	if i, known := s.index[node]; known {
		return i
	}
	return -1
}

func (s *NodeCounts) insert(node *Node) int {
	last := len(s.List)
	s.List = append(s.List, NodeCount{Node: node})
	if s.index != nil {
		s.index[node] = last
	} else if len(s.List) > fewNodes {
		s.index = make(map[*Node]int, len(s.List))
		for i, count := range s.List {
			s.index[count.Node] = i
		}
	}
	return last
}

func (s *NodeCounts) remove(i int) {
	last := len(s.List) - 1
	if s.index != nil {
		s.index[s.List[last].Node] = i
		delete(s.index, s.List[i].Node)
	}
	s.List[i] = s.List[last]
	s.List[last] = NodeCount{}
	s.List = s.List[:last]
}
