package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/words"
)

func sentence(format string, args ...any) string {
	return strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + "."
}

// clock leaves the date out on the day on which the story ends.
func (q *lookup) clock(t time.Time) string { return words.Clock(t, q.horizon.Time) }

// rejections is a decision's histogram, in kube-scheduler's words.
func rejections(d *eventlog.Decision) string {
	if len(d.Rejections) == 0 {
		return d.Message
	}
	if outright(d) {
		return d.Rejections[0].Reason
	}
	counts := largestFirst(d.Rejections)
	parts := make([]string, len(counts))
	for i, rejection := range counts {
		parts[i] = fmt.Sprintf("%d %s", rejection.Nodes, rejection.Reason)
	}
	return strings.Join(parts, ", ")
}

func largestFirst(counts []eventlog.Rejection) []eventlog.Rejection {
	return slices.SortedStableFunc(slices.Values(counts), func(a, b eventlog.Rejection) int { return cmp.Compare(b.Nodes, a.Nodes) })
}
