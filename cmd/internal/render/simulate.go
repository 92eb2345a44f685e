package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// Simulation writes a simulation's result. dataDir is where its log was written, if anywhere.
func Simulation(w io.Writer, r *simulate.Result, dataDir string, all bool) error {
	const simulatedRows = 25 // of each table, without --all
	page := screen.New(w)
	page.Paragraph(screen.Bold, simulationAnswer(r))
	printStuck(page, r.Workloads)
	page.Gap()
	section := func(rows map[string]string, style screen.Style, titles ...string) {
		if len(rows) == 0 {
			return
		}
		table := screen.NewTable(titles...)
		pods := slices.Sorted(maps.Keys(rows))
		shown := firstRows(pods, rowLimit(simulatedRows, all))
		for _, pod := range shown {
			table.Row(style, pod, rows[pod])
		}
		page.Table(table)
		if len(shown) < len(pods) {
			page.Linef(screen.Faint, "and %d more; --all lists them", len(pods)-len(shown))
		}
		page.Gap()
	}
	section(r.Placements, screen.Plain, "POD", "NODE")
	section(r.Preempted, screen.Warn, "PREEMPTED", "FOR")
	section(r.Pending, screen.Bad, "PENDING", "WHY")
	page.Linef(screen.Plain, "%s in %s.", words.Plural(r.Decisions, "decision"), time.Duration(r.DecideSeconds*float64(time.Second)).Round(10*time.Microsecond))
	if dataDir != "" {
		page.Linef(screen.Plain, "The log is in %s. Ask it why with: berth explain --from %[1]s POD", dataDir)
	}
	printAssumptions(page, r.Assumptions)
	return page.Flush()
}

func simulationAnswer(r *simulate.Result) string {
	answer := fmt.Sprintf("%d bound, %d pending, %d preempted", r.Bound, r.Unschedulable, len(r.Preempted))
	if len(r.Preempted) == 0 {
		return answer + "."
	}
	return fmt.Sprintf("%s: %d fit by preempting %s; %d fit without.", answer, r.Bound, words.Plural(len(r.Preempted), "pod"), r.BoundWithoutPreemption)
}
