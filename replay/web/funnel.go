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
	// Pinned says that the pod names its nodes through this plugin, which rules the others out before any filter.
	Pinned bool `json:"pinned,omitempty"`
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
		stages[i].Pinned = stages[i].Pinned || node.NotNamed
	}
	place := func(s stage) int {
		if s.Pinned {
			return -1
		}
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

// These name the funnel's first and last rows. No plugin's name is in lower case with a space.
const (
	rowAll      = "all nodes"
	rowFeasible = "feasible nodes"
)

// openRow is the nodes that one row of the funnel counts.
type openRow struct {
	Row   string    `json:"row"`
	Total int       `json:"total"`
	Nodes []rowNode `json:"nodes"`
}

// rowNode is a node, and the first thing that stood in the way there, if anything did.
type rowNode struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// openRowOf takes a stage's plugin, rowAll or rowFeasible.
func openRowOf(nodes []scheduler.NodeReport, row string, asked paging) *openRow {
	counted := []rowNode{}
	for _, node := range nodes {
		own, detail := rowFeasible, ""
		if len(node.Failures) > 0 {
			own = node.Failures[0].Plugin
			detail = node.Failures[0].Detail
		}
		if row == own || row == rowAll {
			counted = append(counted, rowNode{Name: node.Name, Detail: detail})
		}
	}
	return &openRow{Row: row, Total: len(counted), Nodes: cut(counted, asked)}
}
