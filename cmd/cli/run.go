package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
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
		Long: `Run schedules the pods whose schedulerName is berth, or the pods of the profiles in --config, until it gets
SIGTERM. It keeps the log in --data-dir, or on the external NATS at --nats-url.

It accepts kube-scheduler's flags, and warns of each one that has no effect in Berth. Where a flag and the
configuration file disagree, the flag wins.`,
		Example: `  berth run
  berth run --config scheduler.yaml --data-dir /var/lib/berth --listen 127.0.0.1:8080
  berth run --nats-url nats://a:4222,nats://b:4222,nats://c:4222
  berth run --shadow --scheduler-name default-scheduler`,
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
	flags.StringVar(&f.kubeconfig, "kubeconfig", "",
		"reach the cluster with this kubeconfig `file` (default clientConnection.kubeconfig, else $KUBECONFIG, else ~/.kube/config, else the pod's service account)")
	flags.StringVar(&f.master, "master", "", "reach the API server at this `URL`, whatever the kubeconfig says")
	flags.StringVar(&f.writeConfigTo, "write-config-to", "", "write the effective configuration to this `file` and exit")
	flags.BoolVar(&f.shadow, "shadow", false, "only watch: compare another scheduler's bindings with Berth's choices, and write nothing to the cluster")
	flags.BoolVar(&f.version, "version", false, "print the version and exit")
	f.config.cluster = func() (*rest.Config, error) { return f.cluster("") }
}

func (a *app) run(ctx context.Context, f *runFlags, flags *pflag.FlagSet) (err error) {
	options := live.Options{Registry: a.registry, Shadow: f.shadow, Storage: f.storage.options()}
	options.NamespaceLimit = f.retention.namespaceLimit
	options.Logger, err = f.logging.install(a.stderr)
	if err != nil {
		return err
	}
	options.Retention, err = f.retention.resolve()
	if err != nil {
		return err
	}
	options.Serving, err = f.serving.resolve(flags)
	if err != nil {
		return err
	}
	options.Config, err = a.runConfig(ctx, f, flags, options.Logger)
	if err != nil {
		return err
	}
	if f.writeConfigTo != "" {
		return a.writeConfigFile(f.writeConfigTo, options.Config)
	}
	if err := checkVolume(options.Storage); err != nil {
		return err
	}
	options.Cluster, err = f.cluster(options.Config.ClientConnection.Kubeconfig)
	if err != nil {
		return err
	}
	restore := setGCPercent(runGCPercent)
	defer restore()
	err = live.Run(ctx, options)
	if err != nil && f.logging.format == jsonLogs {
		options.Logger.Error("stopped", "err", err.Error(), "hint", errors.FlattenHints(err))
	}
	return err
}

// runConfig is the configuration with the flags applied. live.Run logs its warnings, once it knows the release.
func (a *app) runConfig(ctx context.Context, f *runFlags, flags *pflag.FlagSet, logger *slog.Logger) (*config.Config, error) {
	c, err := f.config.load(ctx, a)
	if err != nil {
		return nil, err
	}
	f.overrides.apply(flags, c)
	warnOfIgnored(flags, logger)
	namesNoScheduler := f.config.source.File == "" && f.config.source.SchedulerName == ""
	if flags.Changed("authentication-kubeconfig") && namesNoScheduler && !f.shadow {
		logger.Warn("this looks like kube-scheduler's command line, but only pods that ask for berth are served; to replace it, add --scheduler-name=default-scheduler")
	}
	return c, nil
}

func (a *app) writeConfigFile(path string, loaded *config.Config) error {
	c, release, err := a.forRelease(loaded, kubeversion.Newest())
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) // it may hold an extender's key
	if err != nil {
		return errors.Wrap(err, "--write-config-to")
	}
	return errors.CombineErrors(writeConfig(file, c, release), file.Close())
}

// cluster looks where kubectl does, after the flag and the configuration's field.
func (f *runFlags) cluster(configured string) (*rest.Config, error) {
	file := cmp.Or(f.kubeconfig, configured)
	overrides := &clientcmd.ConfigOverrides{}
	overrides.ClusterInfo.Server = f.master
	cluster, err := kubeconfigLoader(file, overrides).ClientConfig()
	where := cmp.Or(file, os.Getenv(clientcmd.RecommendedConfigPathEnvVar), clientcmd.RecommendedHomeFile)
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.WithHint(errors.Newf("the kubeconfig %s names no cluster, and this is not a pod with a service account", where),
			"give --kubeconfig or set KUBECONFIG, with a current-context; to try Berth with no cluster, see 'berth simulate --help'")
	}
	return cluster, errors.Wrapf(err, "the kubeconfig %s", where)
}
