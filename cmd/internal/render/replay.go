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
	p.Paragraph(screen.Plain, fmt.Sprintf("Replayed %s to %s.", r.From, r.To))
	switch {
	case r.SimulatedFrom == nil:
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
	if r.Unchanged != nil {
		p.Paragraph(screen.Plain, driftText(r.Unchanged))
	}
	p.Gap()
	p.Table(totalsTable(r))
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
	if len(r.Assumptions) > 0 {
		p.Heading("Assumed")
		t := screen.NewTable()
		for _, assumption := range r.Assumptions {
			t.Row(screen.Plain, "-", assumption)
		}
		p.Table(t)
	}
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
	switch {
	case !r.Differs && r.SimulatedFrom != nil:
		return "No difference: every pod has its recorded fate."
	case !r.Differs:
		return "No difference in " + made + "."
	case r.ClosedLoop:
		return fmt.Sprintf("%s, %s in use (%d).", totals, plural(is.NodesInUse, "node"), was.NodesInUse)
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

func driftText(d *whatif.Drift) string {
	if len(d.Pods) == 0 {
		return "With the cluster unchanged, the simulation gives every pod its recorded fate."
	}
	return fmt.Sprintf("Not all of this is due to the change. With the cluster unchanged, the simulation gives %s another fate than the record: %d moved, %d left pending, %d preempted, %s in use.",
		plural(len(d.Pods), "pod"), d.Moved, d.Pending, d.Preempted, plural(d.NodesInUse, "node"))
}

func totalsTable(r *whatif.Report) *screen.Table {
	t := screen.NewTable("", "RECORDED", "WHAT IF", "CHANGE").AlignRight(1, 2, 3)
	count := func(title string, was, is int) {
		change := ""
		if was != is {
			change = fmt.Sprintf("%+d", is-was)
		}
		t.Row(screen.Plain, title, strconv.Itoa(was), strconv.Itoa(is), change)
	}
	was, is := r.Recorded, r.WhatIf
	count("Pods bound", was.Bound, is.Bound)
	count("Left pending", was.Pending, is.Pending)
	count("Preempted", was.Preempted, is.Preempted)
	if r.ClosedLoop || !r.Differs {
		count("Nodes in use, at the end", was.NodesInUse, is.NodesInUse)
		count("Nodes in use, at most", was.PeakNodesInUse, is.PeakNodesInUse)
	} else {
		t.Row(screen.Plain, "Nodes in use, at the end", strconv.Itoa(was.NodesInUse), strconv.Itoa(is.NodesInUse), "(see below)")
	}
	t.Row(screen.Plain, "Wait, median", secondsText(was.Wait.Median), secondsText(is.Wait.Median), "")
	t.Row(screen.Plain, "Wait, 95th percentile", secondsText(was.Wait.P95), secondsText(is.Wait.P95), "")
	t.Row(screen.Plain, "Wait, longest", secondsText(was.Wait.Longest), secondsText(is.Wait.Longest), "")
	return t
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
	list("Would be left pending", func(_, is whatif.Fate) bool { return is.Pending })
	list("Would be preempted", func(was, is whatif.Fate) bool { return is.Preempted && !was.Preempted })
	list("Would be spared", func(was, is whatif.Fate) bool { return was.Preempted && !is.Preempted })
	list("Would get a node", func(was, is whatif.Fate) bool { return was.Node == "" && is.Node != "" })
	list("Would go elsewhere", func(_, _ whatif.Fate) bool { return true })
}

func fateText(f whatif.Fate) string {
	switch {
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
