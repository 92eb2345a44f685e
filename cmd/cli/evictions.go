package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/source"
)

type evictionsFlags struct {
	queryFlags
	causes []string
	limit  int
	out    output
}

func (a *app) evictionsCommand() *cobra.Command {
	var f evictionsFlags
	cmd := &cobra.Command{
		Use:   "evictions",
		Short: "List the pods that were taken off their nodes, and why",
		Long: `Evictions lists each victim once, with its cause, its preemptor, its disruption budgets and the pod that replaced it.
A plain delete counts only if the pod's node was cordoned, down or gone. Replacements are followed past --until.`,
		Example: `  berth evictions --since 1h
  berth evictions --cause preemption -n shop -l app=checkout
  berth evictions --node 'gpu-*' -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listEvictions(cmd.Context(), &f) },
	}
	f.register(cmd.Flags())
	cmd.Flags().StringSliceVar(&f.causes, "cause", nil, "list only evictions with these `causes`: "+strings.Join(causeNames(), ", "))
	completeWith(cmd, "cause", causeNames()...)
	cmd.Flags().IntVar(&f.limit, "limit", 0, limitUsage)
	f.out.register(cmd)
	return cmd
}

func causeNames() []string {
	return lists.Map(incident.Causes, func(cause incident.Cause) string { return string(cause) })
}

func (a *app) listEvictions(ctx context.Context, f *evictionsFlags) error {
	var causes []incident.Cause
	for _, name := range f.causes {
		if !slices.Contains(causeNames(), name) {
			return errors.WithHint(errors.Newf("--cause: %q is no cause of eviction", name), "the causes: "+strings.Join(causeNames(), ", "))
		}
		causes = append(causes, incident.Cause(name))
	}
	list, err := askLog(ctx, &f.from, func(src *source.Source) (*incident.EvictionList, error) {
		return incident.ListEvictions(ctx, src, f.query(), causes)
	})
	if err != nil {
		return err
	}
	if f.out.json {
		return writeJSON(a.stdout, list)
	}
	return errors.Join(render.Evictions(a.stdout, list, f.limit), render.Coverage(a.stdout, list.Coverage))
}
