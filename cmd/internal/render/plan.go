package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// planPage is a page whose tables are cut to a limit.
type planPage struct {
	*screen.Page
	limit int
}

// Plan writes a plan. at is nil unless it is for a moment of a log, and dataDir is where it was kept, if anywhere.
func Plan(w io.Writer, p *plan.Plan, at *store.Moment, dataDir string, all bool) error {
	page := planPage{Page: screen.New(w), limit: 20}
	if all {
		page.limit = 0
	}
	page.Paragraph(screen.Bold, p.Answer)
	if p.TimedOut {
		page.Paragraph(screen.Warn, "The search stopped at --timeout, so this is the best so far.")
	}
	if at != nil {
		page.Linef(screen.Faint, "As of %s.", at)
	}
	page.moments(p.Moments)
	page.losses(p.Losses)
	page.headroom(p)
	page.addition(p.Add)
	if p.Question != "remove" {
		page.blockers("Blocked", withoutStranded(p))
	}
	page.stranded(p)
	page.batches(p.Batches)
	if p.Question != "lose" {
		page.steps(p.Steps)
	}
	page.preemptions(p.Moves)
	if p.Question == "remove" {
		page.blockers("Must stay", p.Blockers)
	}
	printAssumptions(page.Page, p.Assumptions)
	if dataDir != "" {
		page.Gap()
		page.Linef(screen.Plain, "The plan and the log of its proof are in %s, which explain, verify and ui take as --from.", dataDir)
	}
	return page.Flush()
}

// section writes nothing if there are no rows.
func (page planPage) section(heading string, style screen.Style, rows [][]string, titles ...string) {
	if len(rows) == 0 {
		return
	}
	page.Heading(heading)
	table := screen.NewTable(titles...)
	for _, row := range firstRows(rows, page.limit) {
		table.Row(style, row...)
	}
	page.Table(table)
	printRest(page.Page, len(rows), page.limit, "--all lists them")
}

func (page planPage) moments(moments []plan.Moment) {
	var rows [][]string
	for _, m := range moments {
		if !m.OK {
			rows = append(rows, []string{words.Timestamp(m.Time), strconv.FormatUint(m.Seq, 10), strconv.Itoa(m.Failing), m.Worst, strconv.Itoa(m.Stranded)})
		}
	}
	page.section("Would not have survived", screen.Bad, rows, "TIME", "EVENT", "FAILING", "WORST", "STRANDED")
}

func (page planPage) losses(losses []plan.Loss) {
	var domains, workloads [][]string
	for _, loss := range losses {
		domains = append(domains, []string{loss.Domain, strconv.Itoa(loss.Nodes), strconv.Itoa(loss.Moved), strconv.Itoa(loss.Stranded)})
		for _, w := range loss.Workloads {
			workloads = append(workloads, []string{loss.Domain, w.String(), strconv.Itoa(w.Stranded), strconv.Itoa(w.Left), shortReason(w.Reason)})
		}
	}
	page.section("Losses", screen.Plain, domains, "LOST", "NODES", "MOVED", "STRANDED")
	page.section("Cannot come back", screen.Bad, workloads, "LOST", "WORKLOAD", "STRANDED", "LEFT", "WHY")
}

// shortReason keeps, of a scheduler's message, why the nodes that a pod is meant for refuse it.
func shortReason(message string) string { return strings.Join(census.OwnReasons(message), "; ") }

func (page planPage) headroom(p *plan.Plan) {
	if p.Headroom == nil {
		return
	}
	if p.Limit.Text != "" {
		page.Paragraph(screen.Plain, p.Limit.Text)
	}
	next := p.Headroom.Next
	if next != nil {
		page.section("The next does not fit", screen.Plain, [][]string{{shortReason(next.Reason), missText(next.NearestMiss)}}, "WHY", "NEAREST MISS")
	}
	byNode := p.Headroom.ByNode
	var rows [][]string
	for _, node := range slices.SortedFunc(maps.Keys(byNode), func(a, b string) int { return cmp.Or(cmp.Compare(byNode[b], byNode[a]), strings.Compare(a, b)) }) {
		rows = append(rows, []string{node, strconv.Itoa(byNode[node])})
	}
	page.section("Where", screen.Plain, rows, "NODE", "PODS")
}

func (page planPage) addition(add *plan.Addition) {
	if add == nil {
		return
	}
	var rows [][]string
	for _, s := range add.Shapes {
		rows = append(rows, []string{s.Shape, cmp.Or(strings.TrimSpace(s.Zone+" "+s.Domain), "-"), strconv.Itoa(s.Count), strconv.FormatFloat(s.Price, 'g', 6, 64)})
	}
	page.section("Add", screen.Plain, rows, "SHAPE", "WHERE", "COUNT", "PRICE")
}

func (page planPage) blockers(heading string, blockers []plan.Blocker) {
	var rows [][]string
	for _, b := range blockers {
		rows = append(rows, []string{b.Node, cmp.Or(b.Pod, "-"), shortReason(b.Message)})
	}
	page.section(heading, screen.Warn, rows, "NODE", "POD", "WHY")
}

// withoutStranded returns the blockers that the table of stranded pods does not show.
func withoutStranded(p *plan.Plan) []plan.Blocker {
	isStranded := map[string]bool{}
	for _, s := range p.Stranded {
		isStranded[s.Pod] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Blockers), func(b plan.Blocker) bool { return isStranded[b.Pod] })
}

// batches writes nothing if there is only one, which has no order.
func (page planPage) batches(batches []plan.Batch) {
	if len(batches) < 2 {
		return
	}
	var rows [][]string
	for i, batch := range batches {
		rows = append(rows, []string{strconv.Itoa(i + 1), page.list(batch.Nodes), strconv.Itoa(batch.Evicted)})
	}
	page.section("Order", screen.Plain, rows, "BATCH", "NODES", "EVICTED")
}

func (page planPage) stranded(p *plan.Plan) {
	var rows [][]string
	for _, s := range p.Stranded {
		rows = append(rows, []string{s.Pod, cmp.Or(s.From, "-"), shortReason(s.Reason), missText(s.NearestMiss)})
	}
	heading := "Stranded"
	if p.Question == "lose" {
		heading = "Stranded by the worst loss"
	}
	page.section(heading, screen.Bad, rows, "POD", "FROM", "WHY", "NEAREST MISS")
}

func missText(miss *plan.Miss) string {
	if miss == nil {
		return "-"
	}
	return miss.Node + ": " + miss.Reason
}

// steps gives each eviction a row, and joins the other steps that follow one another with the same action.
func (page planPage) steps(steps []plan.Step) {
	var rows [][]string
	for len(steps) > 0 {
		step := steps[0]
		count := 1
		for step.Action != plan.ActionEvict && count < len(steps) && steps[count].Action == step.Action {
			count++
		}
		if step.Action != plan.ActionWait || len(rows) > 0 && count < len(steps) {
			rows = append(rows, []string{strconv.Itoa(len(rows) + 1), string(step.Action), page.stepText(steps[:count])})
		}
		steps = steps[count:]
	}
	page.section("Steps", screen.Plain, rows)
}

func (page planPage) stepText(steps []plan.Step) string {
	step := steps[0]
	switch {
	case step.Action == plan.ActionWait:
		return "until the scheduler has placed what it can"
	case step.Action == plan.ActionEvict && step.Node == "":
		return fmt.Sprintf("%s, which is pending, so that it queues again -> %s", step.Pod, cmp.Or(step.To, "nowhere"))
	case step.Action == plan.ActionEvict:
		return fmt.Sprintf("%s from %s -> %s", step.Pod, step.Node, cmp.Or(step.To, "nowhere"))
	}
	var names []string
	for _, step := range steps {
		if step.Replicas == nil {
			names = append(names, step.Node)
		} else {
			names = append(names, fmt.Sprintf("%s (%s)", step.Workload, words.Plural(*step.Replicas, "pod")))
		}
	}
	return page.list(names)
}

func (page planPage) list(names []string) string {
	shown := firstRows(names, page.limit)
	text := strings.Join(shown, ", ")
	if len(shown) < len(names) {
		text += fmt.Sprintf(" and %d more", len(names)-len(shown))
	}
	return text
}

func (page planPage) preemptions(moves []plan.Move) {
	var rows [][]string
	for _, move := range moves {
		if move.Cause == simulate.CausePreempted {
			rows = append(rows, []string{move.Pod, move.From, move.Preemptor, cmp.Or(move.To, "nowhere")})
		}
	}
	page.section("Preempted", screen.Warn, rows, "POD", "ON", "FOR", "GOES TO")
}
