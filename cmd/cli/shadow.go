package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/shadow"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

type shadowFlags struct {
	from    fromFlags
	stretch rangeFlags
	config  configFlags
	filter  filter.Filter
	limit   int
	out     output
}

func (a *app) shadowCommand() *cobra.Command {
	var f shadowFlags
	cmd := &cobra.Command{
		Use:   "shadow",
		Short: "Say whether another scheduler really decides otherwise than Berth",
		Long: `Shadow reads what Berth recorded while another scheduler placed the pods, and judges that scheduler's bindings,
its preemptions and the pods that it left pending. It sorts every disagreement into node sampling, a race with
changes not yet seen, or a real difference with its plugin. With --config it judges by that configuration, and not
by the recorded one.

It exits 0 if there is no real difference, 1 if there is one, and 2 if nothing could be judged.`,
		Example: `  berth shadow --since 24h
  berth shadow --config corrected.yaml -l app=web
  berth shadow -o json | jq .differences`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			core, err := f.config.coreOptions(ctx, a)
			if err != nil {
				return err
			}
			summary, err := askLog(ctx, &f.from, func(src *source.Source) (*shadow.Summary, error) { return f.summarize(ctx, src, core) })
			if err != nil {
				return err
			}
			if err := f.print(a, summary); err != nil {
				return err
			}
			switch summary.Conclusion {
			case shadow.Different:
				return errNo
			case shadow.Undecided:
				return errors.WithHint(errors.New("nothing could be judged"), "let the shadow record while pods are scheduled, or ask about a longer stretch")
			default:
				return nil
			}
		},
	}
	f.from.register(cmd.Flags())
	f.stretch.register(cmd.Flags())
	f.config.register(cmd.Flags())
	registerFilter(cmd.Flags(), &f.filter, "judge only the pods")
	cmd.Flags().IntVar(&f.limit, "limit", 30, limitUsage)
	f.out.register(cmd)
	return cmd
}

func (f *shadowFlags) summarize(ctx context.Context, src *source.Source, core scheduler.Options) (*shadow.Summary, error) {
	first, last, err := f.stretch.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	summary, err := shadow.Summarize(ctx, src, shadow.Options{First: first, Last: last, Core: core, Pods: f.filter})
	if err == nil && !summary.Recorded {
		return nil, errors.WithHint(errors.Newf("%s holds no verdicts there: no shadow was recording", src.Name),
			"'berth run --shadow' records them, and so does a Berth that waits for another scheduler's lease")
	}
	return summary, err
}

func (f *shadowFlags) print(a *app, summary *shadow.Summary) error {
	if f.out.json {
		return writeJSON(a.stdout, struct {
			*shadow.Summary
			basis
		}{Summary: summary, basis: basis{Coverage: f.stretch.Coverage}})
	}
	return errors.Join(render.Shadow(a.stdout, summary, f.limit), render.Coverage(a.stdout, f.stretch.Coverage))
}
