package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/scheduler/live"
)

func (a *app) runCommand() *cobra.Command {
	var (
		settings   configFlags
		storage    storageFlags
		retention  retentionFlags
		kubeconfig string
		options    = live.Options{Registry: a.registry}
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Schedule a cluster's pods",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Config, err = settings.load(cmd.Context(), a); err != nil {
				return err
			}
			if options.Cluster, err = kubectlCluster(cmp.Or(kubeconfig, options.Config.ClientConnection.Kubeconfig)); err != nil {
				return err
			}
			options.Storage, options.Retention = storage.options(), retention.retention
			return live.Run(cmd.Context(), options)
		},
	}
	settings.register(cmd.Flags())
	storage.register(cmd.Flags())
	retention.register(cmd.Flags())
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "the kubeconfig `file`")
	cmd.Flags().StringVar(&options.Serving.Address, "listen", "", "the `address` for health and metrics")
	cmd.Flags().BoolVar(&options.Shadow, "shadow", false, "record and judge another scheduler")
	return cmd
}
