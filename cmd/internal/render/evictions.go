package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/words"
)

// Evictions writes a row for each victim.
func Evictions(w io.Writer, list *incident.EvictionList, limit int) error {
	p := screen.New(w)
	if len(list.Evictions) == 0 {
		p.Paragraph(screen.Bold, "The log shows no matching eviction "+stretchText(list.Stretch)+".")
		return p.Flush()
	}
	var causes []string
	for _, cause := range incident.Causes {
		n := list.ByCause[cause]
		if n > 0 {
			causes = append(causes, fmt.Sprintf("%d %s", n, cause))
		}
	}
	p.Paragraph(screen.Bold, fmt.Sprintf("%s %s: %s.", words.Plural(len(list.Evictions), "eviction"), stretchText(list.Stretch), strings.Join(causes, ", ")))
	t := screen.NewTable("EVENT", "TIME", "POD", "NODE", "CAUSE", "BUDGET", "REPLACEMENT").AlignRight(0)
	narrow := screen.NewTable("EVENT", "TIME", "EVICTION").AlignRight(0)
	for _, e := range firstRows(list.Evictions, limit) {
		when := words.Clock(e.Time, list.Coverage.To)
		if e.Unrecorded {
			when = "before " + when
		}
		style := screen.Plain
		if e.Replacement == nil || e.Replacement.Node == "" {
			style = screen.Warn
		}
		t.Row(style, strconv.FormatUint(e.Seq, 10), when, e.Pod, e.Node, e.How(), budgetsText(e.Budgets), e.Sequel())
		narrow.Row(style, strconv.FormatUint(e.Seq, 10), when, evictionSentence(e))
	}
	if !p.Holds(t) {
		t = narrow
	}
	p.Gap()
	p.Table(t)
	printRest(p, len(list.Evictions), limit, "--limit 0 lists them all")
	if list.AsOf.Seq > list.Last {
		p.Gap()
		p.Paragraph(screen.Faint, fmt.Sprintf("Replacements were followed up to %s.", list.AsOf))
	}
	return p.Flush()
}

func evictionSentence(e *incident.Eviction) string {
	text := fmt.Sprintf("%s on %s: %s", e.Pod, e.Node, e.How())
	if len(e.Budgets) > 0 {
		text += "; budget " + budgetsText(e.Budgets)
	}
	return text + "; replacement: " + e.Sequel()
}

func budgetsText(budgets []incident.Budget) string {
	var parts []string
	for _, budget := range budgets {
		if budget.Result == "" {
			parts = append(parts, budget.Name)
		} else {
			parts = append(parts, fmt.Sprintf("%s (%s)", budget.Name, budget.Result))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}
