package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/audit"
	"github.com/berth-scheduler/berth/replay/words"
)

var resultStyles = map[audit.Result]screen.Style{audit.Passed: screen.Good, audit.Unknown: screen.Warn, audit.Violated: screen.Bad}

// Audit writes the result of an audit, with at most limit findings of each result for each rule.
func Audit(w io.Writer, r *audit.Report, limit int) error {
	p := screen.New(w)
	p.Paragraph(resultStyles[r.Result], auditHeadline(r))
	p.Paragraph(screen.Plain, fmt.Sprintf("Checked %s from %s to %s, over %s.",
		words.Plural(r.Pods, "placed pod"), words.Timestamp(r.From.Time), words.Timestamp(r.To.Time), words.Plural(int(r.Events), "event")))
	p.Gap()
	rules := screen.NewTable("RULE", "RESULT", "VIOLATIONS", "UNKNOWN").AlignRight(2, 3)
	for _, rule := range r.Rules {
		rules.Row(screen.Plain, rule.Name, rule.Result.String(), strconv.Itoa(rule.Violations), strconv.Itoa(rule.Unknown))
	}
	p.Table(rules)
	for _, rule := range r.Rules {
		printFindings(p, "Violations of "+rule.Name, findingsOf(rule.Name, r.Violations), limit)
		printFindings(p, "Unknown for "+rule.Name, findingsOf(rule.Name, r.Unknown), limit)
	}
	p.Gap()
	for _, sentence := range slices.Concat(r.Doubts, endNotes(r)) {
		p.Paragraph(screen.Warn, sentence)
	}
	return cmp.Or(p.Flush(), auditSeals(w, r))
}

// auditHeadline also says where a trimmed log starts, or the result would be taken for that of all history.
func auditHeadline(r *audit.Report) string {
	return strings.Join(append([]string{auditResult(r)}, audit.StartNotes(r.Coverage)...), " ")
}

func auditResult(r *audit.Report) string {
	switch r.Result {
	case audit.Passed:
		return "Passed: every rule held for every placed pod, throughout."
	case audit.Violated:
		return "Violated: " + words.Plural(len(r.Violations), "violation") + "."
	default:
		return "Unknown: no violation was found, but the record does not show that every rule held throughout."
	}
}

// auditSeals says which seals were checked, or that none were.
func auditSeals(w io.Writer, r *audit.Report) error {
	p := screen.New(w)
	switch {
	case r.Seals == nil:
		p.Paragraph(screen.Plain, "No seals were checked, so this does not show that the log is the one that was first written.")
	case !r.Seals.OK:
		p.Paragraph(screen.Bad, fmt.Sprintf("The seals do not verify: %s.", r.Seals.Problem))
	}
	return cmp.Or(p.Flush(), Seals(w, r.Seals))
}

// endNotes say where the log ends.
func endNotes(r *audit.Report) []string {
	_, end := r.Coverage.NotesOnEnds()
	return end
}

func findingsOf(rule string, findings []*audit.Finding) []*audit.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f *audit.Finding) bool { return f.Rule != rule })
}

func printFindings(p *screen.Page, title string, findings []*audit.Finding, limit int) {
	if len(findings) == 0 {
		return
	}
	p.Heading(title)
	for _, f := range firstRows(findings, limit) {
		p.Linef(screen.Plain, "  %s on %s, from %s to %s (%s)", f.Pod.Key, f.Node, words.Timestamp(f.From.Time), words.Timestamp(f.To.Time), findingLength(f))
		p.Linef(screen.Plain, "    cause: %s", f.Cause)
		if evidence := evidenceOf(f); len(evidence) > 0 {
			p.Linef(screen.Faint, "    why:   %s", strings.Join(evidence, "; "))
		}
		if f.EndedBy != nil {
			p.Linef(screen.Faint, "    ended: %s", f.EndedBy)
		}
	}
	printRest(p, len(findings), limit, "--limit 0 lists them all")
}

func findingLength(f *audit.Finding) string {
	length := words.Seconds(f.To.Time.Sub(f.From.Time).Seconds())
	if f.AcrossGap {
		length += ", across a gap"
	}
	if f.Ongoing {
		length += ", and not ended"
	}
	return length
}

// evidenceOf says why a finding has its result.
func evidenceOf(f *audit.Finding) (evidence []string) {
	if f.Reason != "" {
		evidence = append(evidence, f.Reason)
	}
	if f.Neighbour.Name != "" {
		evidence = append(evidence, "beside "+f.Neighbour.String())
	}
	return append(evidence, f.Facts...)
}

// AuditUpdate writes one line of a followed audit.
func AuditUpdate(w io.Writer, u audit.Update) error {
	p := screen.New(w)
	switch u.Type {
	case audit.UpdateBegan:
		p.Linef(resultStyles[u.Result], "%s  %s %s: %s on %s; %s", words.Timestamp(u.From.Time), u.Rule, u.Result, u.Pod.Key, u.Node,
			strings.Join(append([]string{u.Cause.String()}, evidenceOf(u.Finding)...), "; "))
	case audit.UpdateEnded:
		p.Linef(screen.Plain, "%s  %s no longer %s: %s on %s; %s", words.Timestamp(u.To.Time), u.Rule, u.Result, u.Pod.Key, u.Node, u.EndedBy)
	case audit.UpdateDoubt:
		p.Paragraph(screen.Warn, u.Doubt)
	case audit.UpdateNote:
		p.Paragraph(screen.Warn, u.Note)
	case audit.UpdateCaughtUp:
		p.Linef(screen.Faint, "Caught up with the log.")
	}
	return p.Flush()
}
