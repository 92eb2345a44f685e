package render

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/scheduler"
)

// alikeNodes are rejected nodes of which the very same lines are true.
type alikeNodes struct {
	first      *scheduler.NodeReport
	count      int
	why        []string
	preemption string
}

// printRejected lists the rejected nodes. If there are many, one stands for all that have the same lines,
// and those that still find no room on the screen are counted by their first reason.
func printRejected(p *screen.Page, nodes []*scheduler.NodeReport, view Detail, preempting bool) {
	separate := func(node *scheduler.NodeReport) bool {
		return view.All || len(nodes) <= rejectedRows || node.Name == view.Node
	}
	groups := groupAlike(nodes, separate, preempting)
	t := screen.NewTable("REJECTED", "WHY")
	t.Indent = "  "
	var hidden []*alikeNodes
	kinds := map[string]bool{}
	for _, group := range groups {
		kind := reasonKind(group.first, preempting)
		switch {
		case separate(group.first) || len(groups) <= rejectedRows:
		case group.first.NotNamed || kinds[kind] || len(kinds) == rejectedRows:
			hidden = append(hidden, group)
			continue
		default:
			kinds[kind] = true
		}
		group.addRows(t)
	}
	rest := addCounts(t, hidden)
	p.Table(t)
	if rest > 0 {
		p.Linef(screen.Faint, "  and %d more, for other reasons (--node NAME, --all)", rest)
	}
}

func groupAlike(nodes []*scheduler.NodeReport, separate func(*scheduler.NodeReport) bool, preempting bool) (groups []*alikeNodes) {
	byLines := map[string]*alikeNodes{}
	for _, node := range nodes {
		group := describeRejected(node, preempting)
		lines := strings.Join(group.why, "\n") + "\n" + group.preemption
		switch {
		case separate(node):
			groups = append(groups, group)
		case byLines[lines] != nil:
			byLines[lines].count++
		default:
			groups = append(groups, group)
			byLines[lines] = group
		}
	}
	return groups
}

func describeRejected(node *scheduler.NodeReport, preempting bool) *alikeNodes {
	group := &alikeNodes{first: node, count: 1}
	for _, failure := range node.Failures {
		group.why = append(group.why, failure.Plugin+": "+failure.Detail)
	}
	if node.Preemption != nil && (preempting || node.Preemption.Why != "no lower pod") {
		group.preemption = explain.PreemptionOutcome(node)
	} else if preempting {
		group.preemption = "evicting cannot help"
	}
	return group
}

func (g *alikeNodes) addRows(t *screen.Table) {
	name := g.first.Name
	if g.count > 1 {
		name += fmt.Sprintf(" and %d like it", g.count-1)
	}
	for _, why := range g.why {
		t.Row(screen.Plain, name, why)
		name = ""
	}
	if g.preemption != "" {
		t.Row(screen.Warn, "", "preemption: "+g.preemption)
	}
}

// addCounts adds a row for each of the first few reasons of the groups, and returns the number of nodes that are left.
func addCounts(t *screen.Table, groups []*alikeNodes) (rest int) {
	reasonOf := func(group *alikeNodes) string { return strings.Join(group.first.Reasons, ", ") }
	for i, sameReason := range lists.GroupBy(groups, reasonOf) {
		nodes := 0
		for _, group := range sameReason {
			nodes += group.count
		}
		if i < countedRows {
			t.Row(screen.Faint, fmt.Sprintf("%d more", nodes), reasonOf(sameReason[0])+" (--node NAME, --all)")
		} else {
			rest += nodes
		}
	}
	return rest
}

// reasonKind is equal for nodes whose lines differ only in amounts and in the names of pods.
func reasonKind(node *scheduler.NodeReport, preempting bool) string {
	kind := strings.Join(node.Reasons, ", ")
	for _, failure := range node.Failures {
		for _, taint := range failure.Cause.Taints {
			kind += "; " + taint.Key
		}
	}
	if preempting && node.Preemption != nil {
		why, _, _ := strings.Cut(node.Preemption.Why, ",")
		kind += "; preemption " + why
	}
	return kind
}
