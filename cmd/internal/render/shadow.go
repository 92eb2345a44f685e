package render

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
)

// Shadow writes how far another scheduler agrees with Berth, and at most limit of the bindings that do not.
func Shadow(w io.Writer, s *journal.ShadowSummary, limit int) error {
	p := screen.New(w)
	if s.Agreement == nil {
		p.Paragraph(screen.Bold, fmt.Sprintf("No binding could be judged; %d seen.", s.Bindings))
	} else {
		judged := s.Bindings - s.Unknown
		percent := math.Floor(float64(1000*s.Top)/float64(judged)) / 10 // rounded down, so that 100% means all
		p.Paragraph(screen.Bold, fmt.Sprintf("%g%% agreement: %d of %s went to one of Berth's top-scored nodes (%d to the very node that Berth would have taken).",
			percent, s.Top, plural(judged, "binding"), s.Same))
	}
	if len(s.Rest) == 0 {
		return p.Flush()
	}
	p.Paragraph(screen.Plain, fmt.Sprintf("%d went to a lower-scored node, %d to one that Berth's filters reject, and %d more could not be judged.", s.Lower, s.Infeasible, s.Unknown))
	t := screen.NewTable("EVENT", "TIME", "POD", "BOUND TO", "VERDICT", "WHY").AlignRight(0)
	for _, v := range firstRows(s.Rest, limit) {
		style, why := screen.Plain, v.Reason
		switch v.Agreement {
		case eventlog.AgreementLower:
			why = fmt.Sprintf("scored %d; %s scored %d", v.Score, v.Chosen, v.BestScore)
		case eventlog.AgreementInfeasible:
			style = screen.Bad
		default:
		}
		t.Row(style, fmt.Sprint(v.Sequence), v.Time.Format(time.RFC3339), v.Pod.String(), v.Node, v.Agreement.String(), why)
	}
	p.Gap()
	p.Table(t)
	printRest(p, len(s.Rest), limit, "--limit 0 lists them all")
	p.Gap()
	p.Linef(screen.Faint, "'berth explain POD' shows every node's scores.")
	return p.Flush()
}
