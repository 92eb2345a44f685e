package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/live"
)

// runFlags are all the flags of berth run.
type runFlags struct {
	config    configFlags
	overrides overrideFlags
	storage   storageFlags
	retention retentionFlags
	serving   servingFlags
	logging   loggingFlags

	kubeconfig, master, writeConfigTo string
	shadow, version                   bool
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Schedule a cluster's pods, and log every input and decision",
		Long: "Schedule the pods whose schedulerName is berth, or those of the profiles in --config, until SIGTERM.\n" +
			"kube-scheduler's flags are accepted; one that has no effect gets a warning. A flag wins over the file.",
		Example: "  berth run\n  berth run --config scheduler.yaml --data-dir /var/lib/berth --listen 127.0.0.1:8080\n" +
			"  berth run --nats-url nats://a:4222,nats://b:4222,nats://c:4222\n  berth run --shadow --scheduler-name default-scheduler",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.version {
				return a.versionCommand().RunE(cmd, nil)
			}
			return a.run(cmd.Context(), &f, cmd.Flags())
		},
	}
	f.register(cmd.Flags())
	return cmd
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	f.config.register(flags)
	f.overrides.register(flags)
	f.storage.register(flags)
	f.retention.register(flags)
	f.serving.register(flags)
	f.logging.register(flags)
	registerIgnored(flags)
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default clientConnection.kubeconfig, $KUBECONFIG, ~/.kube/config, the pod's service account)")
	flags.StringVar(&f.master, "master", "", "the API server's `URL`, in the place of the kubeconfig's")
	flags.StringVar(&f.writeConfigTo, "write-config-to", "", "write the effective configuration to this `file` and exit")
	flags.BoolVar(&f.shadow, "shadow", false, "record the cluster and judge another scheduler's bindings; write nothing to the cluster")
	flags.BoolVar(&f.version, "version", false, "print the version and exit")
	f.config.cluster = func() (*rest.Config, error) { return f.cluster("") }
}

func (a *app) run(ctx context.Context, f *runFlags, flags *pflag.FlagSet) (err error) {
	options := live.Options{Registry: a.registry, Shadow: f.shadow, Storage: f.storage.options(), Retention: f.retention.retention}
	options.NamespaceLimit = f.retention.namespaceLimit
	if options.Logger, err = f.logging.install(a.stderr); err != nil {
		return err
	}
	if options.Serving, err = f.serving.resolve(flags); err != nil {
		return err
	}
	if options.Config, err = a.runConfig(ctx, f, flags, options.Logger); err != nil {
		return err
	}
	if f.writeConfigTo != "" {
		return writeConfig(f.writeConfigTo, options.Config)
	}
	if err := checkVolume(options.Storage); err != nil {
		return err
	}
	if options.Cluster, err = f.cluster(options.Config.ClientConnection.Kubeconfig); err != nil {
		return err
	}
	collectOften()
	if err = live.Run(ctx, options); err != nil && f.logging.format == jsonLogs {
		options.Logger.Error("stopped", "err", err.Error(), "hint", errors.FlattenHints(err))
	}
	return err
}

// runConfig is the configuration with the flags applied. Its warnings go to the log.
func (a *app) runConfig(ctx context.Context, f *runFlags, flags *pflag.FlagSet, logger *slog.Logger) (*config.Config, error) {
	c, err := f.config.load(ctx, &app{registry: a.registry, stderr: io.Discard})
	if err != nil {
		return nil, err
	}
	f.overrides.apply(flags, c)
	for _, warning := range c.Warnings {
		logger.Warn(warning)
	}
	warnOfIgnored(flags, logger)
	if source := f.config.source; flags.Changed("authentication-kubeconfig") && source.File+source.SchedulerName == "" && !f.shadow {
		logger.Warn("this looks like kube-scheduler's command line, but only pods that ask for berth are served; to replace it, add --scheduler-name=default-scheduler")
	}
	return c, nil
}

func writeConfig(path string, c *config.Config) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) // it may hold an extender's key
	if err != nil {
		return errors.Wrap(err, "--write-config-to")
	}
	return errors.CombineErrors((&app{stdout: file}).printConfig(c, false), file.Close())
}

// cluster looks where kubectl does, after the flag and the configuration's field.
func (f *runFlags) cluster(configured string) (*rest.Config, error) {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	rules.ExplicitPath, overrides.ClusterInfo.Server = cmp.Or(f.kubeconfig, configured), f.master
	cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	where := cmp.Or(rules.ExplicitPath, os.Getenv(clientcmd.RecommendedConfigPathEnvVar), clientcmd.RecommendedHomeFile)
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.WithHint(errors.Newf("the kubeconfig %s names no cluster, and this is not a pod with a service account", where),
			"give --kubeconfig or set KUBECONFIG, with a current-context; to try Berth with no cluster, see 'berth simulate --help'")
	}
	return cluster, errors.Wrapf(err, "the kubeconfig %s", where)
}
