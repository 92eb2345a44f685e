package web

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler"
)

// maxStageReasons bounds a stage's reasons, of which an extender may give one for each node.
const maxStageReasons = 8

// stage is a filter, and the nodes that it was the first to reject.
type stage struct {
	Plugin   string         `json:"plugin"`
	Rejected int            `json:"rejected"`
	Left     int            `json:"left"`
	Reasons  map[string]int `json:"reasons"` // in kube-scheduler's words, with their numbers of nodes
}

// funnelOf has a stage for each filter that stopped a node, in the profile's order. The extenders run last.
func funnelOf(nodes []scheduler.NodeReport, filters []string) []stage {
	stages := []stage{}
	for _, node := range nodes {
		if len(node.Failures) == 0 {
			continue
		}
		first := node.Failures[0].Plugin
		i := slices.IndexFunc(stages, func(s stage) bool { return s.Plugin == first })
		if i < 0 {
			i = len(stages)
			stages = append(stages, stage{Plugin: first, Reasons: map[string]int{}})
		}
		stages[i].count(node.Reasons)
	}
	place := func(s stage) int {
		if i := slices.Index(filters, s.Plugin); i >= 0 {
			return i
		}
		return len(filters)
	}
	slices.SortStableFunc(stages, func(a, b stage) int { return place(a) - place(b) })
	left := len(nodes)
	for i := range stages {
		left -= stages[i].Rejected
		stages[i].Left = left
	}
	return stages
}

func (s *stage) count(reasons []string) {
	s.Rejected++
	for _, reason := range reasons {
		if s.Reasons[reason] == 0 && len(s.Reasons) >= maxStageReasons {
			reason = "other reasons"
		}
		s.Reasons[reason]++
	}
}
