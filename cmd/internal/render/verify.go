package render

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/lists"
)

// Verification writes whether a log verifies and, if not, what is wrong with it.
func Verification(w io.Writer, v *replay.Verification) error {
	page := screen.New(w)
	if v.Problem != nil {
		printProblem(page, v)
		return page.Flush()
	}
	if v.ExpiredHead != "" {
		page.Paragraph(screen.Warn, fmt.Sprintf("Events %d to %d are consistent, but nothing vouches for them, because %s.", v.First, v.Last, v.ExpiredHead))
		return page.Flush()
	}
	if v.Events == 0 {
		page.Linef(screen.Good, "The log verifies, and holds no events.")
		return page.Flush()
	}
	recomputed := fmt.Sprintf("decision (%d)", v.Decisions)
	if v.Verdicts > 0 {
		recomputed += fmt.Sprintf(" and verdict (%d)", v.Verdicts)
	}
	page.Linef(screen.Good, "The log verifies: the chain holds for events %d to %d, and every %s came out the same.", v.First, v.Last, recomputed)
	if v.Anchors != nil {
		page.Linef(screen.Plain, "The annotations of %d pods match it; %d are from outside what it holds.", v.Anchors.Matched, v.Anchors.Outside)
	}
	if v.Anchors != nil && v.Anchors.Earlier > 0 {
		page.Paragraph(screen.Warn, fmt.Sprintf("%d of those were bound by an earlier log, before this one began. "+
			"That is expected after a fresh start or a repair; otherwise the log was replaced.", v.Anchors.Earlier))
	}
	for _, lost := range v.Breaks {
		page.Paragraph(screen.Warn, "This chain records a break: "+lost)
	}
	page.Linef(screen.Faint, "head %s", v.Head)
	page.Linef(screen.Faint, "To check it later: --head %d:%s", v.Last, v.Head)
	return page.Flush()
}

func printProblem(page *screen.Page, v *replay.Verification) {
	p := v.Problem
	page.Paragraph(screen.Bad, "The log does not verify: "+p.Message)
	if p.Recorded != nil {
		table := screen.NewTable("", "RECORDED", "RECOMPUTED")
		recorded, recomputed := fieldsOf(p.Recorded), fieldsOf(p.Recomputed)
		for i, field := range recorded {
			style, other := screen.Plain, ""
			if recomputed != nil {
				other = recomputed[i].value
			}
			if recomputed != nil && other != field.value {
				style = screen.Bad
				field.name += " ≠"
			}
			if field.value+other != "" {
				table.Row(style, field.name, field.value, other)
			}
		}
		page.Gap()
		page.Table(table)
		page.Gap()
	}
	if v.Events > 0 {
		page.Linef(screen.Plain, "Events %d to %d verify.", v.First, v.Last)
	}
	if p.Hint != "" {
		page.Paragraph(screen.Plain, p.Hint)
	}
}

type namedValue struct{ name, value string }

// fieldsOf lists the same fields for any two bodies of one type.
func fieldsOf(body eventlog.Body) []namedValue {
	switch b := body.(type) {
	case *eventlog.Decision:
		pod := eventlog.Ref.String
		return []namedValue{
			{"pod", b.Pod.String()}, {"version", strconv.FormatUint(b.Version, 10)}, {"action", b.Action.String()}, {"node", b.Node},
			{"victims", listed(b.Victims, pod)}, {"requeued", listed(b.Requeued, pod)}, {"displaced", listed(b.Displaced, pod)},
			{"volumes", listed(b.Volumes, func(v eventlog.VolumeChoice) string { return v.Claim.Name + "=" + v.Volume })},
			{"claims", listed(b.Claims, func(c eventlog.ClaimChoice) string {
				return fmt.Sprintf("%s@%d (%.4x)", c.Claim.Name, c.Version, sha256.Sum256(c.Allocation))
			})},
			{"answers", listed(b.Answers, func(seq uint64) string { return strconv.FormatUint(seq, 10) })},
			{"rejections", listed(b.Rejections, func(r eventlog.Rejection) string { return fmt.Sprint(r.Nodes, " ", r.Plugin) })},
			{"message", b.Message},
		}
	case *eventlog.Verdict:
		return []namedValue{
			{"pod", b.Pod.String()}, {"bound to", b.Node}, {"Berth's choice", b.Chosen}, {"agreement", b.Agreement.String()},
			{"scores", fmt.Sprint(b.Score, " against ", b.BestScore)}, {"reason", b.Reason},
		}
	default:
		return nil
	}
}

func listed[T any](items []T, text func(T) string) string {
	return strings.Join(lists.Map(items, text), ", ")
}
