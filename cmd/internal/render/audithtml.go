package render

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/replay/audit"
	"github.com/berth-scheduler/berth/replay/words"
)

//go:embed audit.html
var auditTemplate string

// auditPage is what audit.html shows.
type auditPage struct {
	*audit.Report
	Headline         string
	SealsText, Notes []string
	Written          time.Time
}

// AuditHTML writes an audit as one page that loads nothing and runs no script. It lists every finding.
func AuditHTML(w io.Writer, r *audit.Report, now time.Time) error {
	page, err := template.New("audit").Funcs(template.FuncMap{
		"time":       words.Timestamp,
		"length":     findingLength,
		"evidence":   evidenceOf,
		"findingsOf": findingsOf,
		// The template escapes markup, but not the characters that hide or reorder text.
		"safe":  text.Safe,
		"lines": func(s string) []string { return strings.Split(s, "\n") },
		"share": func(t time.Time) string { return shareOfStretch(r, t) },
	}).Parse(auditTemplate)
	if err != nil {
		return errors.WithStack(err)
	}
	var seals strings.Builder
	if err := auditSeals(&seals, r); err != nil {
		return err
	}
	return errors.WithStack(page.Execute(w, auditPage{
		Report: r, Headline: auditHeadline(r), SealsText: strings.Split(strings.TrimSpace(seals.String()), "\n"), Notes: endNotes(r), Written: now,
	}))
}

// shareOfStretch returns how far into the stretch a time is, as a percentage for CSS.
func shareOfStretch(r *audit.Report, t time.Time) string {
	share := float64(t.Sub(r.From.Time)) / float64(max(r.To.Time.Sub(r.From.Time), 1))
	return fmt.Sprintf("%.1f%%", 100*min(max(share, 0), 1))
}
