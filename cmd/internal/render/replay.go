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
	"github.com/berth-scheduler/berth/replay/whatif"
)

// WhatIf writes a replay's report, with at most limit rows in each list.
func WhatIf(w io.Writer, r *whatif.Report, limit int) error {
	p := screen.New(w)
	p.Paragraph(screen.Bold, whatIfAnswer(r))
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
		p.Paragraph(screen.Plain, driftText(r))
	}
	p.Gap()
	p.Table(totalsTable(r))
	printDrains(p, r, limit)
	printShortWorkloads(p, r.Workloads, limit)
	printFates(p, r.Pods, limit)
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

func whatIfAnswer(r *whatif.Report) string {
	made := plural(r.Decisions, "decision")
	if r.Shadow {
		made = plural(r.Decisions, "binding") + " by the other scheduler"
	}
	was, is := r.Recorded, r.WhatIf
	totals := fmt.Sprintf("%s moved, %d left pending (recorded: %d), %d preempted (%d)",
		plural(r.Moved, "pod"), is.Pending, was.Pending, is.Preempted, was.Preempted)
	if is.Lost > 0 {
		totals += fmt.Sprintf(", %d not replaced", is.Lost)
	}
	switch {
	case !r.Differs && r.SimulatedFrom != nil:
		return "No difference: every pod has its recorded fate."
	case !r.Differs:
		return "No difference in " + made + "."
	case r.ClosedLoop:
		return blockedText(r) + fmt.Sprintf("%s, %s in use (%d).", totals, plural(is.NodesInUse, "node"), was.NodesInUse) + controlText(r)
	default: // nodes in use would mislead: decisions that do not see each other pile onto the same few
		return fmt.Sprintf("%d of %s would differ: %s.", len(r.Differences), made, totals)
	}
}

// rulesText lists the rules that change the most decisions first.
func rulesText(decisions map[string]int) string {
	mostFirst := func(a, b string) int { return cmp.Or(decisions[b]-decisions[a], strings.Compare(a, b)) }
	var parts []string
	for _, rule := range slices.SortedFunc(maps.Keys(decisions), mostFirst) {
		parts = append(parts, rule+" changes "+plural(decisions[rule], "decision"))
	}
	return "By rule: " + strings.Join(parts, ", ") + "."
}

// blockedText is empty, or ends with a space.
func blockedText(r *whatif.Report) string {
	blocked := r.Blocked()
	switch len(blocked) {
	case 0:
		return ""
	case 1:
		return "The drain of " + blocked[0].Node + " is blocked. "
	default:
		return fmt.Sprintf("%d of %d drains are blocked. ", len(blocked), len(r.Drains))
	}
}

// controlText corrects the first line where the record is the wrong thing to compare with. It is empty, or begins with a space.
func controlText(r *whatif.Report) string {
	control := r.Unchanged
	if control == nil || control.NodesInUse == r.Recorded.NodesInUse && control.Pending == r.Recorded.Pending && control.Preempted == r.Recorded.Preempted {
		return ""
	}
	effect := "saves no node"
	if saved := control.NodesInUse - r.WhatIf.NodesInUse; saved > 0 {
		effect = "saves " + plural(saved, "node")
	} else if saved < 0 {
		effect = "costs " + plural(-saved, "node")
	}
	return fmt.Sprintf(" Simulated unchanged, it is %d pending, %d preempted and %s, so the change %s.",
		control.Pending, control.Preempted, plural(control.NodesInUse, "node"), effect)
}

func driftText(r *whatif.Report) string {
	what := "the cluster"
	if len(r.Differences) > 0 {
		what = "the configuration"
	}
	d := r.Unchanged
	if len(d.Pods) == 0 {
		return "With " + what + " unchanged, the simulation gives every pod its recorded fate."
	}
	return fmt.Sprintf("Not all of this is due to the change. With %s unchanged, the simulation gives %s another fate than the record: %d moved, %d left pending, %d preempted, %s in use.",
		what, plural(len(d.Pods), "pod"), d.Moved, d.Pending, d.Preempted, plural(d.NodesInUse, "node"))
}

// totalsTable measures the change against the control run, if there is one.
func totalsTable(r *whatif.Report) *screen.Table {
	runs := []whatif.Totals{r.Recorded, r.WhatIf}
	t := screen.NewTable("", "RECORDED", "WHAT IF", "CHANGE").AlignRight(1, 2, 3)
	if r.Unchanged != nil && !r.NoHistory {
		runs = []whatif.Totals{r.Recorded, r.Unchanged.Totals, r.WhatIf}
		t = screen.NewTable("", "RECORDED", "UNCHANGED", "WHAT IF", "CHANGE").AlignRight(1, 2, 3, 4)
	}
	row := func(title, change string, cell func(whatif.Totals) string) {
		cells := []string{title}
		for _, run := range runs {
			cells = append(cells, cell(run))
		}
		t.Row(screen.Plain, append(cells, change)...)
	}
	count := func(title string, of func(whatif.Totals) int) {
		change := ""
		if difference := of(r.WhatIf) - of(runs[len(runs)-2]); difference != 0 {
			change = fmt.Sprintf("%+d", difference)
		}
		row(title, change, func(run whatif.Totals) string { return strconv.Itoa(of(run)) })
	}
	if !r.NoHistory {
		count("Pods bound", func(run whatif.Totals) int { return run.Bound })
	}
	count("Left pending", func(run whatif.Totals) int { return run.Pending })
	count("Preempted", func(run whatif.Totals) int { return run.Preempted })
	if r.WhatIf.Lost > 0 {
		count("Not replaced", func(run whatif.Totals) int { return run.Lost })
	}
	if r.ClosedLoop || !r.Differs {
		count("Nodes in use, at the end", func(run whatif.Totals) int { return run.NodesInUse })
	} else {
		row("Nodes in use, at the end", "(see below)", func(run whatif.Totals) string { return strconv.Itoa(run.NodesInUse) })
	}
	if r.NoHistory {
		return t
	}
	if r.ClosedLoop || !r.Differs {
		count("Nodes in use, at most", func(run whatif.Totals) int { return run.PeakNodesInUse })
	}
	row("Wait, median", "", func(run whatif.Totals) string { return secondsText(run.Wait.Median) })
	row("Wait, 95th percentile", "", func(run whatif.Totals) string { return secondsText(run.Wait.P95) })
	row("Wait, longest", "", func(run whatif.Totals) string { return secondsText(run.Wait.Longest) })
	return t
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

// printShortWorkloads lists the workloads that end with pods missing, the worst first.
func printShortWorkloads(p *screen.Page, all []whatif.Workload, limit int) {
	missing := func(w whatif.Workload) int { return w.Pending + w.NotCreated + w.Lost }
	short := slices.DeleteFunc(slices.Clone(all), func(w whatif.Workload) bool { return missing(w) == 0 })
	if len(short) == 0 {
		return
	}
	slices.SortStableFunc(short, func(a, b whatif.Workload) int { return missing(b) - missing(a) })
	p.Heading(fmt.Sprintf("Workloads that would be short of pods (%d)", len(short)))
	t := screen.NewTable("WORKLOAD", "PLACED", "PENDING", "NOT REPLACED").AlignRight(1, 2, 3)
	for _, w := range firstRows(short, limit) {
		t.Row(screen.Plain, w.String(), strconv.Itoa(w.Placed), strconv.Itoa(w.Pending+w.NotCreated), strconv.Itoa(w.Lost))
	}
	p.Table(t)
	printRest(p, len(short), limit, "--limit 0 lists them all")
}

// printFates lists each pod once, under the first heading that is true of it: the worst news first.
func printFates(p *screen.Page, pods []whatif.Pod, limit int) {
	pods = slices.Clone(pods)
	list := func(title string, holds func(was, is whatif.Fate) bool) {
		t := screen.NewTable("POD", "RECORDED", "WHAT IF")
		belongs := func(pod whatif.Pod) bool { return holds(pod.Recorded, pod.WhatIf) }
		var listed []whatif.Pod
		for _, pod := range pods {
			if belongs(pod) {
				listed = append(listed, pod)
			}
		}
		if len(listed) == 0 {
			return
		}
		pods = slices.DeleteFunc(pods, belongs)
		for _, pod := range firstRows(listed, limit) {
			pod.Recorded.Reason = ""
			t.Row(screen.Plain, pod.String(), fateText(pod.Recorded), fateText(pod.WhatIf))
		}
		p.Heading(fmt.Sprintf("%s (%d)", title, len(listed)))
		p.Table(t)
		printRest(p, len(listed), limit, "--limit 0 lists them all")
	}
	list("Would not be replaced", func(_, is whatif.Fate) bool { return is.Lost })
	list("Would be left pending", func(_, is whatif.Fate) bool { return is.Pending })
	list("Would be preempted", func(was, is whatif.Fate) bool { return is.Preempted && !was.Preempted })
	list("Would be spared", func(was, is whatif.Fate) bool { return was.Preempted && !is.Preempted })
	list("Would get a node", func(was, is whatif.Fate) bool { return was.Node == "" && is.Node != "" })
	list("Would go elsewhere", func(_, _ whatif.Fate) bool { return true })
}

func fateText(f whatif.Fate) string {
	switch {
	case f.Lost:
		return "not replaced: " + f.Reason
	case f.Pending && f.Reason != "":
		reason, _, _ := strings.Cut(f.Reason, " preemption: ")
		return "pending: " + reason
	case f.Pending:
		return "pending"
	case f.Preemptor != "":
		return f.Node + ", preempted for " + f.Preemptor
	case f.Preempted:
		return f.Node + ", preempted"
	default:
		return cmp.Or(f.Node, "-")
	}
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
		return "no node fits"
	}
}
