package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
)

// Answer is the report in a sentence or two.
func (r *Report) Answer() string {
	made := words.Plural(r.Decisions, "decision")
	if r.Shadow {
		made = words.Plural(r.Decisions, "binding") + " by the other scheduler"
	}
	was, is := r.Recorded, r.WhatIf
	totals := fmt.Sprintf("%s moved, %d left pending (recorded: %d), %d preempted (%d)",
		words.Plural(r.Moved, "pod"), is.Pending, was.Pending, is.Preempted, was.Preempted)
	if is.Lost > 0 {
		totals += fmt.Sprintf(", %d not replaced", is.Lost)
	}
	switch {
	case !r.Differs && r.SimulatedFrom != nil:
		return "No difference: every pod has its recorded fate."
	case !r.Differs:
		return "No difference in " + made + "."
	case r.ClosedLoop:
		return blockedText(r) + fmt.Sprintf("%s, %s in use (%d).", totals, words.Plural(is.NodesInUse, "node"), was.NodesInUse) + controlText(r)
	default: // nodes in use would mislead: decisions that do not see each other pile onto the same few
		return fmt.Sprintf("%d of %s would differ: %s.", len(r.Differences), made, totals)
	}
}

// blockedText is empty, or ends with a space.
func blockedText(r *Report) string {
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
func controlText(r *Report) string {
	control := r.Unchanged
	if control == nil || control.NodesInUse == r.Recorded.NodesInUse && control.Pending == r.Recorded.Pending && control.Preempted == r.Recorded.Preempted {
		return ""
	}
	effect := "saves no node"
	if saved := control.NodesInUse - r.WhatIf.NodesInUse; saved > 0 {
		effect = "saves " + words.Plural(saved, "node")
	} else if saved < 0 {
		effect = "costs " + words.Plural(-saved, "node")
	}
	return fmt.Sprintf(" Simulated unchanged, it is %d pending, %d preempted and %s, so the change %s.",
		control.Pending, control.Preempted, words.Plural(control.NodesInUse, "node"), effect)
}

// DriftText says how far the control run strays from the record. The report must have one.
func (r *Report) DriftText() string {
	what := "the cluster"
	if len(r.Differences) > 0 {
		what = "the configuration"
	}
	d := r.Unchanged
	if len(d.Pods) == 0 {
		return "With " + what + " unchanged, the simulation gives every pod its recorded fate."
	}
	return fmt.Sprintf("Not all of this is due to the change. With %s unchanged, the simulation gives %s another fate than the record: %d moved, %d left pending, %d preempted, %s in use.",
		what, words.Plural(len(d.Pods), "pod"), d.Moved, d.Pending, d.Preempted, words.Plural(d.NodesInUse, "node"))
}

// Comparison is the totals of the runs side by side, as text.
type Comparison struct {
	Runs []string        `json:"runs"`
	Rows []ComparisonRow `json:"rows"`
}

// ComparisonRow is one total, with a value for each run.
type ComparisonRow struct {
	Title  string   `json:"title"`
	Values []string `json:"values"`
	Change string   `json:"change"`
}

// Comparison measures the change against the control run, if there is one.
func (r *Report) Comparison() Comparison {
	runs := []Totals{r.Recorded, r.WhatIf}
	c := Comparison{Runs: []string{"Recorded", "What if"}}
	if r.Unchanged != nil && !r.NoHistory {
		runs = []Totals{r.Recorded, r.Unchanged.Totals, r.WhatIf}
		c.Runs = []string{"Recorded", "Unchanged", "What if"}
	}
	row := func(title, change string, cell func(Totals) string) {
		c.Rows = append(c.Rows, ComparisonRow{Title: title, Values: lists.Map(runs, cell), Change: change})
	}
	count := func(title string, of func(Totals) int) {
		change := ""
		if difference := of(r.WhatIf) - of(runs[len(runs)-2]); difference != 0 {
			change = fmt.Sprintf("%+d", difference)
		}
		row(title, change, func(run Totals) string { return strconv.Itoa(of(run)) })
	}
	if !r.NoHistory {
		count("Pods bound", func(run Totals) int { return run.Bound })
	}
	count("Left pending", func(run Totals) int { return run.Pending })
	count("Preempted", func(run Totals) int { return run.Preempted })
	if r.WhatIf.Lost > 0 {
		count("Not replaced", func(run Totals) int { return run.Lost })
	}
	if r.ClosedLoop || !r.Differs {
		count("Nodes in use, at the end", func(run Totals) int { return run.NodesInUse })
	} else {
		row("Nodes in use, at the end", "(see below)", func(run Totals) string { return strconv.Itoa(run.NodesInUse) })
	}
	if r.NoHistory {
		return c
	}
	if r.ClosedLoop || !r.Differs {
		count("Nodes in use, at most", func(run Totals) int { return run.PeakNodesInUse })
	}
	row("Wait, median", "", func(run Totals) string { return words.Seconds(run.Wait.Median) })
	row("Wait, 95th percentile", "", func(run Totals) string { return words.Seconds(run.Wait.P95) })
	row("Wait, longest", "", func(run Totals) string { return words.Seconds(run.Wait.Longest) })
	return c
}

// ShortWorkloads returns the workloads that end with pods missing, the worst first.
func (r *Report) ShortWorkloads() []Workload {
	missing := func(w Workload) int { return w.Pending + w.NotCreated + w.Lost }
	short := slices.DeleteFunc(slices.Clone(r.Workloads), func(w Workload) bool { return missing(w) == 0 })
	slices.SortStableFunc(short, func(a, b Workload) int { return missing(b) - missing(a) })
	return short
}

// FateGroup is the pods whose fate changes in one way.
type FateGroup struct {
	Title string
	Pods  []Pod
}

// FateGroups lists each pod once, under the first title that is true of it: the worst news first.
func (r *Report) FateGroups() (groups []FateGroup) {
	rest := slices.Clone(r.Pods)
	add := func(title string, holds func(was, is Fate) bool) {
		belongs := func(pod Pod) bool { return holds(pod.Recorded, pod.WhatIf) }
		listed := slices.DeleteFunc(slices.Clone(rest), func(pod Pod) bool { return !belongs(pod) })
		if len(listed) > 0 {
			groups = append(groups, FateGroup{Title: title, Pods: listed})
			rest = slices.DeleteFunc(rest, belongs)
		}
	}
	add("Would not be replaced", func(_, is Fate) bool { return is.Lost })
	add("Would be left pending", func(_, is Fate) bool { return is.Pending })
	add("Would be preempted", func(was, is Fate) bool { return is.Preempted && !was.Preempted })
	add("Would be spared", func(was, is Fate) bool { return was.Preempted && !is.Preempted })
	add("Would get a node", func(was, is Fate) bool { return was.Node == "" && is.Node != "" })
	add("Would go elsewhere", func(_, _ Fate) bool { return true })
	return groups
}

// Texts puts the pod's two fates into words. Only the what-if's is given with its reason.
func (p Pod) Texts() (recorded, whatIf string) {
	p.Recorded.Reason = ""
	return fateText(p.Recorded), fateText(p.WhatIf)
}

func fateText(f Fate) string {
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
