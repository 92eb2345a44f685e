package cli

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

type shadowFlags struct {
	from    fromFlags
	stretch rangeFlags
	limit   int
	out     output
}

func (a *app) shadowCommand() *cobra.Command {
	var f shadowFlags
	cmd := &cobra.Command{
		Use:     "shadow",
		Short:   "Sum up how far another scheduler's bindings agree with Berth",
		Long:    "Reads the log of 'berth run --shadow', gives the share of bindings that went to one of Berth's top-scored nodes,\nand lists the rest. Exits 0 whatever the share.",
		Example: "  berth shadow --since 24h\n  berth shadow -o json | jq .agreement",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			summary, err := f.summarize(cmd.Context())
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, summary)
			}
			return a.printAgreement(summary, f.limit)
		},
	}
	f.from.register(cmd.Flags())
	f.stretch.register(cmd.Flags())
	cmd.Flags().IntVar(&f.limit, "limit", 30, "the most `rows` as text; 0 is all")
	f.out.register(cmd)
	return cmd
}

func (f *shadowFlags) summarize(ctx context.Context) (*journal.ShadowSummary, error) {
	src, err := f.from.openLog(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	return source.Ask(ctx, src, func() (*journal.ShadowSummary, error) { return f.summarizeLog(ctx, src) })
}

func (f *shadowFlags) summarizeLog(ctx context.Context, src *source.Source) (*journal.ShadowSummary, error) {
	first, last, err := f.stretch.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	summary, err := journal.SummarizeShadow(ctx, src, first, last)
	if err != nil || summary.Bindings > 0 {
		return summary, err
	}
	state, err := store.StateAt(ctx, src.Log, last)
	if err != nil {
		return nil, err
	}
	if epoch, _ := state.Epoch(); epoch != nil && epoch.Mode != eventlog.ModeShadow {
		return nil, errors.WithHint(errors.Newf("%s holds no verdicts there: it is a %s log", src.Name, epoch.Mode), "'berth run --shadow' records them")
	}
	return summary, nil
}

func (a *app) printAgreement(s *journal.ShadowSummary, limit int) error {
	p := screen.New(a.stdout)
	if s.Agreement == nil {
		p.Paragraph(screen.Bold, fmt.Sprintf("No binding could be judged; %d seen.", s.Bindings))
	} else {
		// Rounded down, so that 100% means all.
		p.Paragraph(screen.Bold, fmt.Sprintf("%g%% agreement: %d of %s went to one of Berth's top-scored nodes (%d to the very node that Berth would have taken).",
			math.Floor(float64(1000*s.Top)/float64(s.Bindings-s.Unknown))/10, s.Top, tallyOf(s.Bindings-s.Unknown, "binding"), s.Same))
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
