package render

import (
	"maps"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// These limits keep the results for any number of nodes on one screen.
const (
	scoreColumns = 3
	rejectedRows = 8
	countedRows  = 4
	notAskedRows = 3
)

// Detail says what to show besides the nodes and steps that matter most.
type Detail struct {
	Node string // also show this node
	All  bool   // leave nothing out
}

func printNodes(p *screen.Page, placement *simulate.Placement, view Detail) {
	ranking := explain.Rank(placement.Nodes, placement.Node)
	if len(ranking.Feasible) > 0 {
		printScores(p, ranking, view)
	}
	if len(ranking.Feasible) > 0 && len(ranking.Rejected) > 0 {
		p.Gap()
	}
	if len(placement.Victims) > 0 {
		printRejected(p, explain.Candidates(placement.Nodes, placement.NominatedNode), view, true)
	} else if len(ranking.Rejected) > 0 {
		printRejected(p, ranking.Rejected, view, false)
	}
	if len(ranking.NotAsked) > 0 {
		p.Gap()
		printNotAsked(p, ranking.NotAsked, view)
	}
}

func printNotAsked(p *screen.Page, nodes []*scheduler.NodeReport, view Detail) {
	t := screen.NewTable("NOT SHOWN TO THE EXTENDERS")
	t.Indent = "  "
	hidden := 0
	for i, node := range nodes {
		if view.All || i < notAskedRows || node.Name == view.Node {
			t.Row(screen.Plain, node.Name)
		} else {
			hidden++
		}
	}
	p.Table(t)
	if hidden > 0 {
		p.Linef(screen.Faint, "  %d more (--node NAME, --all)", hidden)
	}
}

func printScores(p *screen.Page, ranking explain.Ranking, view Detail) {
	var shown []*scheduler.NodeReport
	favourite := ranking.Favourite()
	for i, node := range ranking.Feasible {
		if i < scoreColumns || node == favourite || node.Name == view.Node {
			shown = append(shown, node)
		}
	}
	p.Table(scoreTable(shown))
	rest := slices.DeleteFunc(slices.Clone(ranking.Feasible), func(node *scheduler.NodeReport) bool { return slices.Contains(shown, node) })
	switch {
	case len(rest) == 0:
	case view.All:
		p.Gap()
		p.Table(scoreList(rest))
	default:
		p.Linef(screen.Faint, "  %d more, from %d down to %d (--node NAME, --all)", len(rest), rest[0].Total, rest[len(rest)-1].Total)
	}
}

// scoreTable sets nodes side by side, with a row for each plugin.
func scoreTable(nodes []*scheduler.NodeReport) *screen.Table {
	titles := []string{"SCORE"}
	totals := []string{"total"}
	for _, node := range nodes {
		titles = append(titles, node.Name)
		totals = append(totals, strconv.FormatInt(node.Total, 10))
	}
	t := screen.NewTable(append(titles, "")...)
	t.Indent = "  "
	for _, plugin := range slices.Sorted(maps.Keys(nodes[0].Scores)) {
		cells := []string{plugin}
		style := screen.Faint
		why := ""
		for i, node := range nodes {
			t.AlignRight(i + 1)
			cells = append(cells, strconv.FormatInt(node.Scores[plugin], 10))
			if style == screen.Faint && node.Scores[plugin] != nodes[0].Scores[plugin] {
				style = screen.Plain
				why = explain.Reason(plugin, nodes[0], node)
			}
		}
		t.Row(style, append(cells, why)...)
	}
	t.Row(screen.Bold, totals...)
	return t
}

// scoreList has a row for each node, for when there are too many to stand side by side.
func scoreList(nodes []*scheduler.NodeReport) *screen.Table {
	plugins := slices.Sorted(maps.Keys(nodes[0].Scores))
	t := screen.NewTable(append([]string{"NODE", "TOTAL"}, plugins...)...).AlignRight(1)
	t.Indent = "  "
	for _, node := range nodes {
		cells := []string{node.Name, strconv.FormatInt(node.Total, 10)}
		for _, plugin := range plugins {
			t.AlignRight(len(cells))
			cells = append(cells, strconv.FormatInt(node.Scores[plugin], 10))
		}
		t.Row(screen.Plain, cells...)
	}
	return t
}
