package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/replay/words"
)

// WhatIf writes a replay's report, with at most limit rows in each list.
func WhatIf(w io.Writer, r *whatif.Report, limit int) error {
	p := screen.New(w)
	p.Paragraph(screen.Bold, r.Answer())
	printStuck(p, r.Added)
	if !r.NoHistory {
		p.Paragraph(screen.Plain, fmt.Sprintf("Replayed %s to %s.", r.From, r.To))
	}
	switch {
	case r.SimulatedFrom == nil || r.NoHistory:
	case len(r.Differences) > 0:
		d := r.Differences[0]
		p.Paragraph(screen.Plain, fmt.Sprintf("The first decision to differ is %s, for %s. Recorded: %s. What if: %s. From there on it is simulated.",
			r.SimulatedFrom, d.Recorded.Pod.Key, effectText(d.Recorded, d.WhatIf), effectText(d.WhatIf, d.Recorded)))
	default:
		p.Paragraph(screen.Plain, fmt.Sprintf("Simulated from %s.", r.SimulatedFrom))
	}
	if len(r.Rules) > 0 {
		p.Paragraph(screen.Plain, rulesText(r.Rules))
	}
	if r.Unchanged != nil && !r.NoHistory {
		p.Paragraph(screen.Plain, r.DriftText())
	}
	p.Gap()
	p.Table(totalsTable(r))
	printDrains(p, r, limit)
	printShortWorkloads(p, r.ShortWorkloads(), limit)
	printFates(p, r, limit)
	if !r.ClosedLoop && len(r.Differences) > 0 {
		p.Heading("Decisions that differ")
		titles := []string{"EVENT", "TIME", "POD", "RECORDED", "WHAT IF"}
		if len(r.Rules) > 0 {
			titles = append(titles, "RULE")
		}
		t := screen.NewTable(titles...).AlignRight(0)
		for _, d := range firstRows(r.Differences, limit) {
			was, is := effectText(d.Recorded, d.WhatIf), effectText(d.WhatIf, d.Recorded)
			cells := []string{fmt.Sprint(d.Sequence), d.Time.Format(time.RFC3339), d.Recorded.Pod.String(), was, is, cmp.Or(d.Rule, "-")}
			t.Row(screen.Plain, cells[:len(titles)]...)
		}
		p.Table(t)
		printRest(p, len(r.Differences), limit, "--limit 0 lists them all")
	}
	printAssumptions(p, r.Assumptions)
	return p.Flush()
}

// rulesText lists the rules that change the most decisions first.
func rulesText(decisions map[string]int) string {
	mostFirst := func(a, b string) int { return cmp.Or(decisions[b]-decisions[a], strings.Compare(a, b)) }
	var parts []string
	for _, rule := range slices.SortedFunc(maps.Keys(decisions), mostFirst) {
		parts = append(parts, rule+" changes "+words.Plural(decisions[rule], "decision"))
	}
	return "By rule: " + strings.Join(parts, ", ") + "."
}

func totalsTable(r *whatif.Report) *screen.Table {
	comparison := r.Comparison()
	titles := append([]string{""}, lists.Map(comparison.Runs, strings.ToUpper)...)
	t := screen.NewTable(append(titles, "CHANGE")...)
	for i := range titles {
		t.AlignRight(i + 1)
	}
	for _, row := range comparison.Rows {
		t.Row(screen.Plain, slices.Concat([]string{row.Title}, row.Values, []string{row.Change})...)
	}
	return t
}

func printFates(p *screen.Page, r *whatif.Report, limit int) {
	for _, group := range r.FateGroups() {
		t := screen.NewTable("POD", "RECORDED", "WHAT IF")
		for _, pod := range firstRows(group.Pods, limit) {
			recorded, whatIf := pod.Texts()
			t.Row(screen.Plain, pod.String(), recorded, whatIf)
		}
		p.Heading(fmt.Sprintf("%s (%d)", group.Title, len(group.Pods)))
		p.Table(t)
		printRest(p, len(group.Pods), limit, "--limit 0 lists them all")
	}
}

func printDrains(p *screen.Page, r *whatif.Report, limit int) {
	var rows [][]string
	for _, drain := range r.Blocked() {
		for _, blocker := range drain.Blockers {
			rows = append(rows, []string{drain.Node, blocker.Pod.String(), blocker.Message})
		}
	}
	if len(rows) == 0 {
		return
	}
	p.Heading(fmt.Sprintf("Evictions that would be refused (%d)", len(rows)))
	t := screen.NewTable("NODE", "POD", "WHY")
	for _, cells := range firstRows(rows, limit) {
		t.Row(screen.Bad, cells...)
	}
	p.Table(t)
	printRest(p, len(rows), limit, "--limit 0 lists them all")
}

func printShortWorkloads(p *screen.Page, short []whatif.Workload, limit int) {
	if len(short) == 0 {
		return
	}
	p.Heading(fmt.Sprintf("Workloads that would be short of pods (%d)", len(short)))
	t := screen.NewTable("WORKLOAD", "PLACED", "PENDING", "NOT REPLACED").AlignRight(1, 2, 3)
	for _, w := range firstRows(short, limit) {
		t.Row(screen.Plain, w.String(), strconv.Itoa(w.Placed), strconv.Itoa(w.Pending+w.NotCreated), strconv.Itoa(w.Lost))
	}
	p.Table(t)
	printRest(p, len(short), limit, "--limit 0 lists them all")
}

// effectText names volumes and devices only where nothing else tells a decision from the other.
func effectText(d, other *eventlog.Decision) string {
	switch d.Action {
	case eventlog.ActionBind:
		text := "bind to " + d.Node
		if other.Action != d.Action || other.Node != d.Node {
			return text
		}
		for _, choice := range d.Volumes {
			text += ", " + choice.Claim.Name + " on " + cmp.Or(choice.Volume, "a new volume")
		}
		if slices.Equal(d.Volumes, other.Volumes) {
			text += ", with its own choice of devices"
		}
		return text
	case eventlog.ActionPreempt:
		victims := journal.Names(d.Victims)
		return "preempt " + strings.Join(victims, ", ") + " on " + d.Node + journal.RequeuedClause(d)
	case eventlog.ActionWithdraw:
		return fmt.Sprintf("withdraw decision %d", d.Withdraws)
	case eventlog.ActionError:
		return "error: " + d.Message
	default:
		if d.Node != "" {
			return "wait, nominated to " + d.Node
		}
		return "no node fits"
	}
}
