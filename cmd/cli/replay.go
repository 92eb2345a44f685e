package cli

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler"
)

type replayFlags struct {
	from         fromFlags
	stretch      rangeFlags
	config       configFlags
	closedLoop   bool
	add, without []string
	limit        int
	out          output
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Say what another configuration or Kubernetes release would have done",
		Long: `Replay makes each recorded decision again under --config, on the cluster as it really was just before that
decision, and lists those that come out differently. With --kubernetes it makes them by the rules of that release,
and names the rule behind each difference.

With --closed-loop it follows the log only up to the first decision that differs. From there on it simulates:
the new decisions stand and later ones build on them, while pods arrive and run for as long as was recorded.

It calls no extender. It exits 1 if anything differs.`,
		Example: `  berth replay --config packing.yaml --since 24h
  berth replay --kubernetes 1.37 --since 7d
  berth replay --config packing.yaml --closed-loop
  berth replay --closed-loop --without Node/n3 --add bigger-node.yaml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			core, err := f.config.coreOptions(cmd.Context(), a)
			if err != nil {
				return err
			}
			report, err := a.whatIf(cmd.Context(), &f, core)
			if err != nil {
				return err
			}
			release := a.releaseOfLog(core, report.Releases...)
			if f.out.json {
				err = writeJSON(a.stdout, struct {
					*whatif.Report
					releaseField
					missingPodsField
					coverageField
				}{Report: report, coverageField: f.stretch.coverageField, releaseField: releaseField{Kubernetes: release}, missingPodsField: a.missingPodsField()})
			} else {
				err = errors.Join(render.WhatIf(a.stdout, report, f.limit), render.Coverage(a.stdout, f.stretch.Coverage), render.MissingPods(a.stdout, a.missingPods), render.Release(a.stdout, release))
			}
			if err == nil && report.Differs {
				return errNo
			}
			return err
		},
	}
	flags := cmd.Flags()
	f.from.register(flags)
	f.stretch.register(flags)
	f.config.register(flags)
	flags.BoolVar(&f.closedLoop, "closed-loop", false, "let the new decisions stand, and simulate what follows from them")
	flags.StringArrayVar(&f.add, "add", nil, "with --closed-loop, add the objects in this `file` of manifests at the start")
	flags.StringSliceVar(&f.without, "without", nil, "with --closed-loop, take this `Node/NAME` away at the start")
	flags.IntVar(&f.limit, "limit", 10, limitUsage)
	f.out.register(cmd)
	return cmd
}

func (a *app) whatIf(ctx context.Context, f *replayFlags, core scheduler.Options) (_ *whatif.Report, err error) {
	options := whatif.Options{Core: core, ClosedLoop: f.closedLoop}
	for _, target := range f.without {
		prefix, name, _ := strings.Cut(target, "/")
		if kind, _ := eventlog.ParseKind(prefix); kind != eventlog.KindNode || name == "" {
			return nil, errors.Newf("--without %q: want Node/NAME", target)
		}
		options.Without = append(options.Without, name)
	}
	bar := screen.NewProgress(a.stderr, "replaying")
	defer bar.Done()
	options.Progress = bar.Set
	if len(f.add) > 0 {
		// A replay that retention interrupts starts again, and must then read the same standard input.
		var consumed bytes.Buffer
		options.Add = func(existing []eventlog.Object) ([]eventlog.Object, error) {
			bar.Done()
			a.missingPods = nil
			again := *a
			again.stdin = io.MultiReader(bytes.NewReader(consumed.Bytes()), io.TeeReader(a.stdin, &consumed))
			added, err := again.readManifests(f.add, existing)
			a.missingPods = again.missingPods
			return added, err
		}
	}
	return askLog(ctx, &f.from, func(src *source.Source) (*whatif.Report, error) {
		options.First, options.Last, err = f.stretch.resolve(ctx, src)
		if err != nil {
			return nil, err
		}
		return whatif.Run(ctx, src, options)
	})
}
