package render

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/diff"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
)

// Diff writes what changed between two moments, with at most limit objects of each kind.
func Diff(w io.Writer, d *diff.Diff, limit int) error {
	p := screen.New(w)
	p.Paragraph(screen.Bold, fmt.Sprintf("From %s to %s: %s changed.", d.From, d.To, words.Plural(len(d.Changes), "object")))
	clock := time.TimeOnly + "Z"
	if d.From.Time.Format(time.DateOnly) != d.To.Time.Format(time.DateOnly) {
		clock = time.RFC3339
	}
	by := func(author *diff.Author) string { return authorText(author, clock) }
	for _, changes := range lists.GroupBy(d.Changes, func(c diff.Change) eventlog.Kind { return c.Kind }) {
		p.Gap()
		for _, change := range firstRows(changes, limit) {
			printChange(p, &change, by)
		}
		printRest(p, len(changes), limit, "--limit 0 lists every "+changes[0].Kind.String())
	}
	return p.Flush()
}

func printChange(p *screen.Page, c *diff.Change, by func(*diff.Author) string) {
	switch {
	case c.Added != nil && c.Deleted != nil:
		p.Linef(screen.Warn, "± %s %s  added %s, deleted %s", c.Kind, c.Key, by(c.Added), by(c.Deleted))
	case c.Added != nil:
		p.Linef(screen.Good, "+ %s %s  added %s", c.Kind, c.Key, by(c.Added))
	case c.Deleted != nil:
		p.Linef(screen.Bad, "- %s %s  deleted %s", c.Kind, c.Key, by(c.Deleted))
	default:
		p.Linef(screen.Bold, "~ %s %s", c.Kind, c.Key)
	}
	for _, field := range c.Fields {
		p.Linef(screen.Plain, "    %s: %s -> %s  (%s)", field.Path, cmp.Or(field.Before, "<none>"), cmp.Or(field.After, "<none>"), by(&field.By))
	}
}

func authorText(by *diff.Author, clock string) string {
	text := "at " + by.Time.UTC().Format(clock)
	switch {
	case by.For != "":
		return fmt.Sprintf("%s by Berth's decision %d for %s", text, by.Decision, by.For)
	case by.Decision != 0:
		return fmt.Sprintf("%s by Berth's decision %d", text, by.Decision)
	case by.Manager != "":
		return text + " by " + by.Manager
	default:
		return text
	}
}
