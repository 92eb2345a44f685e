package cli

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/whatif"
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
		Short: "Say what another configuration would have done",
		Long: "Makes each recorded decision again under --config, on the state that it really had.\n" +
			"--closed-loop follows the record up to the first decision that differs. From there the new decisions stand and later\n" +
			"ones build on them, with arrivals and lifetimes as recorded. No extender is called. Exits 1 if anything differs.",
		Example: "  berth replay --config packing.yaml --since 24h\n  berth replay --config packing.yaml --closed-loop\n  berth replay --closed-loop --without Node/n3 --add bigger-node.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := a.whatIf(cmd.Context(), &f)
			if err != nil {
				return err
			}
			if f.out.json {
				err = writeJSON(a.stdout, report)
			} else {
				err = a.printWhatIf(report, f.limit)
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
	flags.BoolVar(&f.closedLoop, "closed-loop", false, "let new decisions stand, and simulate what follows")
	flags.StringArrayVar(&f.add, "add", nil, "with --closed-loop, a `file` of manifests to add at the start")
	flags.StringSliceVar(&f.without, "without", nil, "with --closed-loop, a `Node/NAME` to take away at the start")
	flags.IntVar(&f.limit, "limit", 10, "the most `rows` of each list as text; 0 is all")
	f.out.register(cmd)
	return cmd
}

func (a *app) whatIf(ctx context.Context, f *replayFlags) (_ *whatif.Report, err error) {
	options := whatif.Options{ClosedLoop: f.closedLoop}
	for _, target := range f.without {
		prefix, name, _ := strings.Cut(target, "/")
		if kind, _ := eventlog.ParseKind(prefix); kind != eventlog.KindNode || name == "" {
			return nil, errors.Newf("--without %q: want Node/NAME", target)
		}
		options.Without = append(options.Without, name)
	}
	bar := screen.NewProgress(a.stderr, "replaying")
	defer bar.Done()
	if options.Progress = bar.Set; len(f.add) > 0 {
		var consumed bytes.Buffer // of standard input, which a replay that starts again needs again
		options.Add = func(existing []eventlog.Object) ([]eventlog.Object, error) {
			bar.Done()
			again := *a
			again.stdin = io.MultiReader(bytes.NewReader(consumed.Bytes()), io.TeeReader(a.stdin, &consumed))
			return again.readManifests(f.add, existing)
		}
	}
	if options.Core, err = f.config.coreOptions(ctx, a); err != nil {
		return nil, err
	}
	src, err := f.from.openLog(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	return source.Ask(ctx, src, func() (*whatif.Report, error) {
		if options.First, options.Last, err = f.stretch.resolve(ctx, src); err != nil {
			return nil, err
		}
		return whatif.Run(ctx, src, options)
	})
}
