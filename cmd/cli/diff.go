package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/diff"
	"github.com/berth-scheduler/berth/replay/source"
)

type diffFlags struct {
	from   fromFlags
	kinds  []string
	filter diff.Filter
	limit  int
	out    output
}

func (a *app) diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Show what changed between two moments, and by whom",
		Long: "Compares the cluster just after A with the cluster just after B, or at the log's end, field by field.\n" +
			"A moment is " + momentForms + ". Objects that came and went in between are listed too.",
		Example: "  berth diff 1h\n  berth diff 2026-03-01T10:00:00Z 2026-03-01T11:00:00Z --kind node\n  berth diff 1200 1300 -n shop --name 'checkout-*'",
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := a.compare(cmd.Context(), &f, args[0], append(args, "")[1])
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, d)
			}
			return a.printDiff(d, f.limit)
		},
	}
	f.from.register(cmd.Flags())
	cmd.Flags().StringSliceVar(&f.kinds, "kind", nil, "only these `kinds`, such as node,pdb")
	cmd.Flags().StringVarP(&f.filter.Namespace, "namespace", "n", "", "only the objects of this `namespace`")
	cmd.Flags().StringVar(&f.filter.Name, "name", "", "only objects of this `name`, which may hold * and ?")
	cmd.Flags().IntVar(&f.limit, "limit", 30, "the most `objects` of each kind as text; 0 is all")
	f.out.register(cmd)
	return cmd
}

func (a *app) compare(ctx context.Context, f *diffFlags, earlier, later string) (*diff.Diff, error) {
	for _, name := range f.kinds {
		kind, ok := eventlog.ParseKind(name)
		if !ok {
			return nil, errors.WithHint(errors.Newf("--kind: %q is not a recorded kind", name), "give one as kubectl spells it, such as pod, node or pvc")
		}
		f.filter.Kinds = append(f.filter.Kinds, kind)
	}
	src, err := f.from.openLog(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	return source.Ask(ctx, src, func() (*diff.Diff, error) { return a.compareIn(ctx, src, f, earlier, later) })
}

func (a *app) compareIn(ctx context.Context, src *source.Source, f *diffFlags, earlier, later string) (*diff.Diff, error) {
	now := time.Now()
	to, err := src.At(ctx, later, now)
	if err != nil {
		return nil, err
	}
	from, err := src.At(ctx, earlier, now)
	if errors.Is(err, source.ErrTooEarly) {
		var held store.Range
		if held, err = src.Range(ctx); err == nil {
			from = held.Oldest
			a.printLines("note: ", fmt.Sprintf("the log does not reach back to %s, so this starts at its oldest moment, %s", earlier, from))
		}
	}
	if err != nil {
		return nil, err
	}
	return diff.Between(ctx, src, from, to, f.filter)
}

func (a *app) printDiff(d *diff.Diff, limit int) error {
	p := screen.New(a.stdout)
	p.Paragraph(screen.Bold, fmt.Sprintf("From %s to %s: %s changed.", d.From, d.To, tallyOf(len(d.Changes), "object")))
	clock := time.TimeOnly + "Z"
	if d.From.Time.Format(time.DateOnly) != d.To.Time.Format(time.DateOnly) {
		clock = time.RFC3339
	}
	by := func(author *diff.Author) string { return authorText(author, clock) }
	for rest := d.Changes; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Kind == rest[0].Kind {
			n++
		}
		p.Gap()
		for _, change := range firstRows(rest[:n], limit) {
			printChange(p, &change, by)
		}
		printRest(p, n, limit, "--limit 0 lists every "+rest[0].Kind.String())
		rest = rest[n:]
	}
	return p.Flush()
}

func printChange(p *screen.Page, c *diff.Change, by func(*diff.Author) string) {
	switch {
	case c.Added != nil && c.Deleted != nil:
		p.Linef(screen.Warn, "± %s %s  added %s, deleted %s", c.Kind, c.Key, by(c.Added), by(c.Deleted))
	case c.Added != nil:
		p.Linef(screen.Good, "+ %s %s  added %s", c.Kind, c.Key, by(c.Added))
	case c.Deleted != nil:
		p.Linef(screen.Bad, "- %s %s  deleted %s", c.Kind, c.Key, by(c.Deleted))
	default:
		p.Linef(screen.Bold, "~ %s %s", c.Kind, c.Key)
	}
	for _, field := range c.Fields {
		p.Linef(screen.Plain, "    %s: %s -> %s  (%s)", field.Path, cmp.Or(field.Before, "<none>"), cmp.Or(field.After, "<none>"), by(&field.By))
	}
}

func authorText(by *diff.Author, clock string) string {
	text := "at " + by.Time.UTC().Format(clock)
	switch {
	case by.For != "":
		return fmt.Sprintf("%s by Berth's decision %d for %s", text, by.Decision, by.For)
	case by.Decision != 0:
		return fmt.Sprintf("%s by Berth's decision %d", text, by.Decision)
	case by.Manager != "":
		return text + " by " + by.Manager
	default:
		return text
	}
}
