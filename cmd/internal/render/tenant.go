package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/tenant"
)

// Explanation writes what a tenant is told about a pod. askedNode may be empty.
func Explanation(w io.Writer, e *tenant.Explanation, askedNode string) error {
	p := screen.New(w)
	p.Paragraph(screen.Bold, e.Namespace+"/"+e.Name+": "+strings.Join(e.Answer, " "))
	if askedNode != "" && !slices.ContainsFunc(e.Nodes, func(n tenant.Node) bool { return n.Name == askedNode }) {
		p.Gap()
		p.Paragraph(screen.Bold, "There is no result for the node "+askedNode+".")
	}
	p.Heading(fmt.Sprintf("UID %s, priority %d, requests %s", e.UID, e.Priority, e.Requests))
	p.Table(tenantLife(e))
	if len(e.Nodes) > 0 {
		p.Heading("Nodes")
		p.Table(tenantNodes(e))
	}
	if len(e.Others) > 0 {
		p.Heading("Other pods of this name, which you can ask about by UID")
		t := screen.NewTable()
		t.Indent = "  "
		for _, other := range e.Others {
			t.Row(screen.Plain, string(other.UID), other.Time.Format(eventTime), string(other.Fate), other.Node)
		}
		p.Table(t)
	}
	return p.Flush()
}

func tenantLife(e *tenant.Explanation) *screen.Table {
	t := screen.NewTable().AlignRight(0)
	t.Indent = "  "
	for i, step := range e.Life {
		t.Row(stepStyle(step.What), strconv.FormatUint(step.Sequence, 10), step.Time.Format(eventTime), step.What, step.Text)
		if i == 0 && e.MoreSteps > 0 {
			t.Row(screen.Faint, "", "...", "", fmt.Sprintf("%d more steps", e.MoreSteps))
		}
	}
	return t
}

func tenantNodes(e *tenant.Explanation) *screen.Table {
	t := screen.NewTable()
	t.Indent = "  "
	for _, node := range e.Nodes {
		result := strings.Join(node.Reasons, "; ")
		if node.Feasible {
			result = fmt.Sprintf("fits, with a score of %d", node.Total)
		}
		t.Row(screen.Plain, node.Name, result)
	}
	if e.MoreNodes > 0 {
		t.Row(screen.Faint, "...", fmt.Sprintf("%d more (--node NAME shows one)", e.MoreNodes))
	}
	return t
}
