package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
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
		Use:   "shadow",
		Short: "Sum up how far another scheduler's bindings agree with Berth",
		Long: `Shadow reads the log that 'berth run --shadow' writes while another scheduler binds the pods. It gives the share
of bindings that went to one of Berth's top-scored nodes, and lists the others. It exits 0 whatever the share is.`,
		Example: `  berth shadow --since 24h
  berth shadow -o json | jq .agreement`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			summary, err := askLog(ctx, &f.from, func(src *source.Source) (*journal.ShadowSummary, error) { return f.summarize(ctx, src) })
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, struct {
					*journal.ShadowSummary
					coverageField
				}{ShadowSummary: summary, coverageField: f.stretch.coverageField})
			}
			return errors.Join(render.Shadow(a.stdout, summary, f.limit), render.Coverage(a.stdout, f.stretch.Coverage))
		},
	}
	f.from.register(cmd.Flags())
	f.stretch.register(cmd.Flags())
	cmd.Flags().IntVar(&f.limit, "limit", 30, limitUsage)
	f.out.register(cmd)
	return cmd
}

func (f *shadowFlags) summarize(ctx context.Context, src *source.Source) (*journal.ShadowSummary, error) {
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
