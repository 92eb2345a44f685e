package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/source"
)

type explainFlags struct {
	world   worldFlags
	request explain.Request
	all     bool
	out     output
}

func (a *app) explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain POD",
		Short: "Say what became of a pod, and why",
		Long: "Says why a pod went where it did, who evicted it, or what it waits for, also when the pod and its node are long gone.\n" +
			"POD is a name, NAMESPACE/NAME, a UID, a decision's number or berth/decision annotation, or an owner:\n" +
			"deploy/NAME, sts/NAME, ds/NAME, rs/NAME, job/NAME, cronjob/NAME or rc/NAME.",
		Example: "  berth explain deploy/checkout -n shop\n  berth explain shop/report --node n3\n  berth explain report --at 2h --from incident.bundle\n  berth explain 48213",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.request.Target = args[0]
			story, err := a.story(cmd.Context(), &f)
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, story)
			}
			page := screen.New(a.stdout)
			printStory(page, story, &f)
			return page.Flush()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return completePods(&f.world.from, &f.request.Namespace)(cmd, args, typed)
		},
	}
	f.world.register(cmd.Flags())
	cmd.Flags().StringVarP(&f.request.Namespace, "namespace", "n", "", "the pod's `namespace` (default: any)")
	cmd.Flags().StringVar(&f.request.Node, "node", "", "also say why the pod did not go to this `node`")
	cmd.Flags().BoolVar(&f.all, "all", false, "show every node and every step, however many")
	f.out.register(cmd)
	return cmd
}

func (a *app) story(ctx context.Context, f *explainFlags) (*explain.Story, error) {
	src, err := f.world.from.open(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	if src.Kind != source.KindLog {
		return a.presentStory(ctx, f, src)
	}
	options, err := f.world.config.coreOptions(ctx, a)
	if err != nil {
		return nil, err
	}
	return source.Ask(ctx, src, func() (*explain.Story, error) {
		moment, err := f.world.at.resolve(ctx, src)
		if err != nil {
			return nil, err
		}
		f.request.At = moment.Seq
		return explain.New(src.Log, options).Explain(ctx, f.request)
	})
}

// presentStory explains a pod of a source that has no history.
func (a *app) presentStory(ctx context.Context, f *explainFlags, src *source.Source) (*explain.Story, error) {
	objects, err := f.world.read(ctx, a, src)
	if err != nil {
		return nil, err
	}
	settings, err := f.world.config.load(ctx, a)
	if err != nil {
		return nil, err
	}
	explainer, err := explain.OfObjects(ctx, objects, settings, a.registry)
	if err != nil {
		return nil, err
	}
	return explainer.Explain(ctx, f.request)
}
