package cli

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/diff"
	"github.com/berth-scheduler/berth/replay/source"
)

type diffFlags struct {
	from   fromFlags
	kinds  []string
	filter diff.Filter
	limit  int
	out    output
	// Coverage is set by the comparison.
	Coverage *coverage.Coverage
}

func (a *app) diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Show what changed between two moments, and by whom",
		Long: `Diff compares the cluster just after the moment A with the cluster just after the moment B, field by field.
Without B, it compares with the end of the log. Objects that came and went in between are listed too.
A moment is ` + momentForms + ".",
		Example: `  berth diff 1h
  berth diff 2026-03-01T10:00:00Z 2026-03-01T11:00:00Z --kind node
  berth diff 1200 1300 -n shop --name 'checkout-*'`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := compareMoments(cmd.Context(), &f, args[0], append(args, "")[1])
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, struct {
					*diff.Diff
					basis
				}{Diff: d, basis: basis{Coverage: f.Coverage}})
			}
			return errors.Join(render.Diff(a.stdout, d, f.limit), render.Coverage(a.stdout, f.Coverage))
		},
	}
	f.from.register(cmd.Flags())
	cmd.Flags().StringSliceVar(&f.kinds, "kind", nil, "compare only objects of these `kinds`, such as node,pdb")
	registerFilter(cmd.Flags(), &f.filter.Filter, "compare only objects")
	cmd.Flags().IntVar(&f.limit, "limit", 30, "list at most this `number` of objects of each kind in text output; 0 lists all")
	f.out.register(cmd)
	return cmd
}

func compareMoments(ctx context.Context, f *diffFlags, earlier, later string) (*diff.Diff, error) {
	for _, name := range f.kinds {
		kinds := eventlog.ParseKinds(name)
		if len(kinds) == 0 {
			return nil, errors.WithHint(errors.Newf("--kind: %q is not a recorded kind", name), "give one as kubectl spells it, such as pod, node or pvc")
		}
		f.filter.Kinds = append(f.filter.Kinds, kinds...)
	}
	return askLog(ctx, &f.from, func(src *source.Source) (*diff.Diff, error) { return compareIn(ctx, src, f, earlier, later) })
}

func compareIn(ctx context.Context, src *source.Source, f *diffFlags, earlier, later string) (*diff.Diff, error) {
	now := time.Now()
	to, err := src.At(ctx, later, now)
	if err != nil {
		return nil, err
	}
	from, err := src.At(ctx, earlier, now)
	if errors.Is(err, source.ErrTooEarly) {
		var held store.Range
		held, err = src.Range(ctx)
		from = held.Oldest
	}
	if err != nil {
		return nil, err
	}
	f.Coverage, err = coverage.OfStretch(ctx, src, from.Seq+1, to.Seq, earlier, later, now)
	if err != nil {
		return nil, err
	}
	return diff.Between(ctx, src, from, to, f.filter)
}
