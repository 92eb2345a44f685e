package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// some names up to most things and counts the rest: "a, b and 3 more".
func some(things []string, most int) string {
	if len(things) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(things[:most], ", "), len(things)-most)
	}
	return series(things, "and")
}

func series(things []string, conjunction string) string {
	if last := len(things) - 1; last > 0 {
		return strings.Join(things[:last], ", ") + " " + conjunction + " " + things[last]
	}
	return strings.Join(things, "")
}

func names(refs []eventlog.Ref) []string {
	list := make([]string, len(refs))
	for i, ref := range refs {
		list[i] = ref.String()
	}
	return list
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func sentence(format string, args ...any) string {
	return strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + "."
}

// clock leaves the date out on the day on which the story ends.
func (q *inquiry) clock(t time.Time) string {
	if t = t.UTC(); t.Format(time.DateOnly) == q.horizon.Time.Format(time.DateOnly) {
		return t.Format("15:04:05Z")
	}
	return t.Format(time.RFC3339)
}

// rejections is a decision's histogram, the largest bar first.
func rejections(d *eventlog.Decision) string {
	if len(d.Rejections) == 0 {
		return d.Message
	}
	bars := slices.Clone(d.Rejections)
	slices.SortStableFunc(bars, func(a, b eventlog.Rejection) int { return cmp.Compare(b.Nodes, a.Nodes) })
	parts := make([]string, len(bars))
	for i, bar := range bars {
		parts[i] = fmt.Sprintf("%s (%s)", strings.TrimPrefix(bar.Reason, "node(s) "), count(bar.Nodes, "node"))
	}
	return some(parts, 4)
}
