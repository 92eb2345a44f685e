package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/projector/store"
)

func (a *app) backupCommand() *cobra.Command {
	var from fromFlags
	var to bundleFlags
	cmd := &cobra.Command{
		Use:   "backup --to FILE",
		Short: "Write the whole log and its snapshots to one file",
		Long: "Backup writes all that the log holds as a bundle, also while the scheduler runs, and checks the chain on the way.\n" +
			"'berth restore' puts it back, and every command takes it as --from.",
		Example: "  berth backup --to berth.bundle\n  kubectl exec berth-0 -- berth backup --to - > berth.bundle",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			src, err := from.openLog(cmd.Context())
			if err != nil {
				return err
			}
			defer src.Close()
			return to.write(cmd.Context(), a, src, func() (first, last uint64, err error) {
				_, err = src.Range(cmd.Context()) // which refuses an empty log
				return 0, store.End, err
			})
		},
	}
	from.register(cmd.Flags())
	to.register(cmd)
	return cmd
}
