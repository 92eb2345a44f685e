package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// workloadRows keeps the workloads of a large chart on one screen.
const workloadRows = 15

// Fit writes whether pods fit, and where one of them would go. at is nil if the cluster did not come from a log.
func Fit(w io.Writer, fit *explain.Fit, at *store.Moment, view Detail) error {
	page := screen.New(w)
	style := screen.Bold
	if fit.Wanted > 1 || fit.Incomplete || fit.Unchanged || slices.ContainsFunc(fit.Workloads, func(p simulate.Progress) bool { return p.Rollout }) {
		page.Paragraph(screen.Bold, fitAnswer(fit.Fit))
		printStuck(page, fit.Workloads)
		page.Gap()
		printProgress(page, fit.Workloads, view.All)
		page.Gap()
		style = screen.Plain
	}
	if len(fit.Answer) > 0 {
		page.Paragraph(style, fit.Pod+": "+strings.Join(fit.Answer, " "))
		if fit.WhyNot != "" {
			page.Gap()
			page.Paragraph(style, fit.WhyNot)
		}
		if fit.Gate != "" {
			page.Paragraph(screen.Warn, "It would not be tried yet: "+fit.Gate)
		}
		printDomains(page, fit.Group, view.All)
		page.Gap()
		printNodes(page, fit.Placement, view)
		page.Gap()
	}
	for _, note := range fit.Notes {
		page.Paragraph(screen.Faint, "Note: "+note+".")
	}
	printAssumptions(page, fit.Assumptions)
	if at != nil {
		page.Linef(screen.Faint, "As of %s.", at)
	}
	return page.Flush()
}

func fitAnswer(fit *simulate.Fit) string {
	switch {
	case fit.Incomplete:
		return fmt.Sprintf("Cannot tell: there is room for the %s that Berth knows of, but others are missing from this answer.", words.Plural(fit.Wanted, "pod"))
	case fit.Unchanged:
		return fmt.Sprintf("Yes: the cluster has the %s already, and none is added.", words.Plural(fit.Wanted, "pod"))
	case fit.Fits && fit.Wanted == 1:
		return "Yes: the pod fits."
	case fit.Fits:
		return fmt.Sprintf("Yes: all %d pods fit.", fit.Wanted)
	}
	answer := fmt.Sprintf("No: %d of %s fit", fit.Placed, words.Plural(fit.Wanted, "pod"))
	with := fit.WithPreemption
	if with != nil {
		return fmt.Sprintf("%s without preemption; %d fit by preempting %s.", answer, with.Placed, words.Plural(len(with.Victims), "pod"))
	}
	if slices.ContainsFunc(fit.Workloads, func(p simulate.Progress) bool { return p.Stuck }) {
		return answer + ", and a rollout would stick."
	}
	return answer + "."
}

func printProgress(page *screen.Page, workloads []simulate.Progress, all bool) {
	workloads = slices.Clone(workloads)
	done := func(p simulate.Progress) int {
		if p.Done() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(workloads, func(a, b simulate.Progress) int { return done(a) - done(b) })
	limit := rowLimit(workloadRows, all)
	t := screen.NewTable("WORKLOAD", "WANTED", "FIT", "").AlignRight(1, 2)
	for _, p := range firstRows(workloads, limit) {
		style := screen.Bad
		remark := p.Reason
		if !strings.Contains(remark, "pod group preemption: ") {
			remark, _, _ = strings.Cut(remark, " preemption: ")
		}
		if p.Done() {
			style = screen.Plain
		}
		if p.Done() && p.Rollout {
			remark = "the rollout finishes"
		}
		t.Row(style, p.String(), strconv.Itoa(p.Wanted), strconv.Itoa(p.Placed), remark)
	}
	page.Table(t)
	printRest(page, len(workloads), limit, "--all lists them")
}

// printStuck warns of the rollouts that cannot finish.
func printStuck(page *screen.Page, workloads []simulate.Progress) {
	for _, p := range workloads {
		if p.Stuck {
			page.Paragraph(screen.Bad, fmt.Sprintf("The rollout of %s would stick, with %d of %s placed, %d pending and %d old.",
				p.Workload, p.Placed, words.Plural(p.Wanted, "new pod"), p.Pending, p.Old))
		}
	}
}

func printAssumptions(page *screen.Page, assumptions []string) {
	if len(assumptions) == 0 {
		return
	}
	page.Heading("Assumed")
	t := screen.NewTable()
	for _, assumption := range assumptions {
		t.Row(screen.Plain, "-", assumption)
	}
	page.Table(t)
}
