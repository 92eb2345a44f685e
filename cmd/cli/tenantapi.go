package cli

import (
	"context"
	"net"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/replay/tenant/api"
	"github.com/berth-scheduler/berth/scheduler/live/certificate"
)

type tenantAPIFlags struct {
	from              fromFlags
	kubeconfig        kubeconfigFlag
	logging           loggingFlags
	listen            string
	certFile, keyFile string
	workers           int
}

func (a *app) tenantAPICommand() *cobra.Command {
	var f tenantAPIFlags
	cmd := &cobra.Command{
		Use:   "tenant-api",
		Short: "Serve explanations to tenants, as an aggregated API",
		Long: `The tenant-api command answers "kubectl berth explain" for users who may see only their own namespaces. It reads the
log, and serves the resource ` + api.Resource + "." + api.Group + ` behind the Kubernetes API server.
No answer names anything of another namespace. Each read is written to standard error, with who asked.

The chart runs it if tenants.enabled is set.`,
		Example: `  berth tenant-api --from nats://nats:4222 --listen :10261 --tls-cert-file tls.crt --tls-private-key-file tls.key`,
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serveTenants(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	f.from.register(flags)
	f.kubeconfig.register(flags)
	flags.StringVar(&f.logging.format, "logging-format", textLogs, "write messages to standard error in this `format`: text or json")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:10261", "serve the API with TLS at this `address`")
	flags.StringVar(&f.certFile, "tls-cert-file", "", "serve the certificate in this PEM `file`, which names the Service as NAME.NAMESPACE.svc")
	flags.StringVar(&f.keyFile, "tls-private-key-file", "", "read the key of --tls-cert-file from this PEM `file`")
	flags.IntVar(&f.workers, "workers", 2, "work out this `number` of explanations at once; each asker gets one at a time")
	return cmd
}

func (a *app) serveTenants(ctx context.Context, f *tenantAPIFlags) error {
	if f.workers < 1 {
		return errors.Newf("--workers is %d: want at least 1", f.workers)
	}
	if f.certFile == "" || f.keyFile == "" {
		return errors.New("--tls-cert-file and --tls-private-key-file are both needed, since the API server checks the certificate")
	}
	serving, err := certificate.FromFiles(f.certFile, f.keyFile)
	if err != nil {
		return err
	}
	logger, err := f.logging.install(a.stderr)
	if err != nil {
		return err
	}
	client, err := f.kubeconfig.client()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return errors.Wrap(err, "--listen")
	}
	logger.Info("serving explanations", "address", listener.Addr().String())
	return api.Serve(ctx, listener, api.Options{
		Client: client, Open: f.from.openLog, Core: a.defaultCoreOptions(),
		Certificate: serving, Workers: f.workers, Logger: logger,
	})
}
