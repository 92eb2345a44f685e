package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/words"
)

// nodeRows keeps each part of a node's story short.
const nodeRows = 10

// NodeStory writes what became of a node. Unless all is set, each list is cut, and a history keeps its latest rows.
func NodeStory(w io.Writer, s *incident.NodeStory, all bool) error {
	limit := rowLimit(nodeRows, all)
	p := screen.New(w)
	p.Paragraph(screen.Bold, "node/"+s.Node+": "+strings.Join(s.Answer, " "))
	if s.Use != nil {
		p.Gap()
		p.Table(nodeUseTable([]census.Node{{Name: s.Node, Cordoned: s.State == incident.NodeCordoned, Taints: s.Taints, NodeUse: *s.Use}}))
	}
	printNodeEvents(p, "Its life", s.Life, limit)
	printNodeEvents(p, "Who came and left", s.Moves, limit)
	if len(s.Pods) > 0 {
		p.Heading("Pods on it")
		t := placedTable(firstRows(s.Pods, limit))
		t.Indent = "  "
		p.Table(t)
		printRest(p, len(s.Pods), limit, "--all lists them")
	}
	printRefusals(p, s, limit)
	if s.At != nil {
		p.Gap()
		p.Paragraph(screen.Faint, fmt.Sprintf("As of %s.", s.At))
	}
	return p.Flush()
}

func printNodeEvents(p *screen.Page, title string, events []incident.NodeEvent, limit int) {
	if len(events) == 0 {
		return
	}
	p.Heading(title)
	earlier := len(events) - limit
	if limit > 0 && earlier > 0 {
		p.Linef(screen.Faint, "  ... %d earlier; --all lists them", earlier)
		events = events[earlier:]
	}
	t := screen.NewTable().AlignRight(0)
	t.Indent = "  "
	for _, e := range events {
		cells := []string{strconv.FormatUint(e.Seq, 10), e.Time.Format(eventTime), e.What}
		if e.Pod != "" {
			cells = append(cells, e.Pod)
		}
		style := screen.Plain
		if e.Eviction != nil {
			style = screen.Warn
		}
		t.Row(style, append(cells, e.Text)...)
	}
	p.Table(t)
}

func printRefusals(p *screen.Page, s *incident.NodeStory, limit int) {
	if len(s.TurnsAway) == 0 && s.NotTried == 0 {
		return
	}
	p.Heading("Pending pods that it turns away")
	var rows []screen.CommandRow
	for _, r := range firstRows(s.TurnsAway, limit) {
		who := words.Plural(len(r.Pods), "pod") + " of " + r.Workload.String()
		if len(r.Pods) == 1 {
			who = r.Pods[0]
		}
		rows = append(rows, screen.CommandRow{Text: who + ": " + r.Reason, Command: r.Command})
	}
	p.Commands(rows)
	printRest(p, len(s.TurnsAway), limit, "--all lists them")
	if s.NotTried > 0 {
		p.Linef(screen.Faint, "  Not tried on it: %s.", words.Plural(s.NotTried, "more pending pod"))
	}
}
