package cli

import (
	"bytes"
	"context"
	"io"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

type replayFlags struct {
	from       fromFlags
	kubeconfig kubeconfigFlag
	stretch    rangeFlags
	config     configFlags
	closedLoop bool
	limit      int
	out        output

	add, lose, drain, without []string
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Say what another configuration, release or set of nodes would have done",
		Long: `Replay makes each recorded decision again under --config, on the cluster as it really was just before that
decision, and lists those that come out differently. With --kubernetes it makes them by the rules of that release,
and names the rule behind each difference.

With --closed-loop it follows the log only up to the first decision that differs. From there on it simulates:
the new decisions stand and later ones build on them, while pods arrive and run for as long as was recorded.

--add, --lose, --drain and --without change the cluster at the start of the stretch, and imply --closed-loop. The last three
take names of nodes, or a label selector. With --from cluster, or a dump, they change the cluster as it is.

It calls no extender. It exits 1 if anything differs, or a drain is blocked.`,
		Example: `  berth replay --config packing.yaml --since 24h
  berth replay --kubernetes 1.37 --since 7d
  berth replay --config packing.yaml --closed-loop
  berth replay --from cluster --lose topology.kubernetes.io/zone=eu-1a
  berth replay --from cluster --drain n3,n4
  berth replay --since 24h --without n3 --add bigger-node.yaml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, release, err := a.whatIf(cmd.Context(), &f)
			if err != nil {
				return err
			}
			restsOn := basis{Kubernetes: release, MissingPods: a.missingPods, Coverage: f.stretch.Coverage}
			if f.out.json {
				err = writeJSON(a.stdout, struct {
					*whatif.Report
					basis
				}{Report: report, basis: restsOn})
			} else {
				err = errors.Join(render.WhatIf(a.stdout, report, f.limit), restsOn.print(a.stdout))
			}
			if err == nil && report.Differs {
				return errNo
			}
			return err
		},
	}
	flags := cmd.Flags()
	f.from.registerAny(flags)
	f.kubeconfig.register(flags)
	f.stretch.register(flags)
	f.config.register(flags)
	flags.BoolVar(&f.closedLoop, "closed-loop", false, "let the new decisions stand, and simulate what follows from them")
	flags.StringArrayVar(&f.add, "add", nil, "apply the manifests in this `file` at the start")
	flags.StringArrayVar(&f.lose, "lose", nil, "have these `nodes` fail at the start: names, or a label selector")
	flags.StringArrayVar(&f.drain, "drain", nil, "drain these `nodes` at the start: names, or a label selector")
	flags.StringArrayVar(&f.without, "without", nil, "drain and delete these `nodes` at the start; if they make up a zone, lose them")
	flags.IntVar(&f.limit, "limit", 10, limitUsage)
	f.out.register(cmd)
	return cmd
}

func (a *app) whatIf(ctx context.Context, f *replayFlags) (report *whatif.Report, release kubeversion.Choice, err error) {
	options := whatif.Options{ClosedLoop: f.closedLoop, Lose: f.lose, Drain: f.drain, Without: f.without}
	options.Core, err = f.config.coreOptions(ctx, a)
	if err != nil {
		return nil, release, err
	}
	bar := screen.NewProgress(a.stderr, "replaying")
	defer bar.Done()
	options.Progress = bar.Set
	if len(f.add) > 0 {
		// A replay that retention interrupts starts again, and must then read the same standard input.
		var consumed bytes.Buffer
		addedBefore := false
		options.Add = func(existing []eventlog.Object) ([]eventlog.Object, error) {
			bar.Done()
			if addedBefore {
				a.missingPods = nil
			}
			addedBefore = true
			again := *a
			again.stdin = io.MultiReader(bytes.NewReader(consumed.Bytes()), io.TeeReader(a.stdin, &consumed))
			added, err := again.readManifests(f.add, existing)
			a.missingPods = again.missingPods
			return added, err
		}
	}
	src, err := f.from.open(ctx)
	if err != nil {
		return nil, release, err
	}
	defer src.Close()
	if src.Kind != source.KindLog {
		return a.whatIfNow(ctx, f, src, options)
	}
	report, err = source.Ask(ctx, src, func() (*whatif.Report, error) {
		options.First, options.Last, err = f.stretch.resolve(ctx, src)
		if err != nil {
			return nil, err
		}
		return whatif.Run(ctx, src, options)
	})
	if err != nil {
		return nil, release, err
	}
	return report, a.releaseOfLog(options.Core, report.Releases...), nil
}

// whatIfNow is for a source that has no history, and so no configuration of its own. Beside a change to the
// cluster, --config is taken to be the cluster's. Alone, it is the change, and is compared with the default one.
func (a *app) whatIfNow(ctx context.Context, f *replayFlags, src *source.Source, options whatif.Options) (*whatif.Report, kubeversion.Choice, error) {
	if f.stretch.since+f.stretch.until != "" {
		return nil, kubeversion.Choice{}, errors.WithHint(errors.Newf("--since and --until need a log, and %s has no history", src.Name), "leave them out")
	}
	cluster := clusterAtFlags{kubeconfig: f.kubeconfig}
	if options.ChangesCluster() {
		cluster.config = f.config
		options.Core = a.defaultCoreOptions()
	}
	objects, settings, release, err := cluster.readPresent(ctx, a, src)
	if err != nil {
		return nil, release, err
	}
	a.warnOfUnreadFields(settings, objects)
	report, err := whatif.RunOnObjects(ctx, objects, settings, options)
	if options.Core.Release() != "" {
		release = kubeversion.Asked(options.Core.Release())
	}
	return report, release, err
}
