package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/replay/source"
)

func (a *app) exportCommand() *cobra.Command {
	var from fromFlags
	var between rangeFlags
	var to bundleFlags
	cmd := &cobra.Command{
		Use:   "export --to FILE",
		Short: "Write a stretch of the log as one self-contained file",
		Long: `Export writes a bundle: one file with the cluster's state at the start of a range of time, and the events in
that range. Every command that reads a log takes a bundle as --from, and then needs no cluster and no NATS.`,
		Example: `  berth export --since 2h --to incident.bundle
  kubectl exec berth-0 -- berth export --since 2h --to - > incident.bundle`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return to.write(ctx, a, &from, func(src *source.Source) (first, last uint64, err error) {
				first, last, err = between.resolve(ctx, src)
				to.Coverage = between.Coverage
				// If nothing happened in the range, the state of that time is still of use.
				return min(first, last), last, err
			})
		},
	}
	from.register(cmd.Flags())
	between.register(cmd.Flags())
	to.register(cmd)
	return cmd
}
