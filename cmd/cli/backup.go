package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

func (a *app) backupCommand() *cobra.Command {
	var from fromFlags
	var to bundleFlags
	cmd := &cobra.Command{
		Use:   "backup --to FILE",
		Short: "Write the whole log and its snapshots to one file",
		Long: `Backup writes everything that the log holds to one file, called a bundle, and checks the hash chain on the way.
It is safe while the scheduler runs. 'berth restore' puts a bundle back, and every command that reads a log
takes one as --from.`,
		Example: `  berth backup --to berth.bundle
  kubectl exec berth-0 -- berth backup --to - > berth.bundle`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return to.write(cmd.Context(), a, &from, func(src *source.Source) (first, last uint64, err error) {
				_, err = src.Range(cmd.Context()) // which refuses an empty log
				return 0, store.End, err
			})
		},
	}
	from.register(cmd.Flags())
	to.register(cmd)
	return cmd
}
