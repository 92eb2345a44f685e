package cli

import (
	"context"
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

type simulateFlags struct {
	all     bool
	cluster clusterAtFlags
	files   []string
	dataDir string
	out     output
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate -f FILE",
		Short: "Schedule manifests with no cluster",
		Long: `Simulate schedules the pending pods of some manifests with the same code as 'berth run', and plays the part of
the API server itself. With --from, it adds the manifests to that cluster first. It exits 0 even if pods stay pending.`,
		Example: `  berth simulate -f examples/preemption.yaml
  berth simulate --from cluster -f new-service.yaml
  berth simulate -f cluster/ --data-dir sim && berth explain --from sim web-0`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			objects, settings, release, err := a.simulated(cmd.Context(), &f)
			if err != nil {
				return err
			}
			a.warnOfUnreadFields(settings, objects)
			result, err := a.simulate(cmd.Context(), &f, objects, settings)
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, struct {
					*simulate.Result
					releaseField
					missingPodsField
					coverageField
				}{Result: result, coverageField: f.cluster.at.coverageField, releaseField: releaseField{Kubernetes: release}, missingPodsField: a.missingPodsField()})
			}
			return errors.Join(render.Simulation(a.stdout, result, f.dataDir, f.all), render.Coverage(a.stdout, f.cluster.at.Coverage), render.MissingPods(a.stdout, a.missingPods), render.Release(a.stdout, release))
		},
	}
	f.cluster.register(cmd.Flags())
	cmd.Flags().Lookup("from").Usage = "start from the cluster in this `source`: a data directory, a nats:// URL, a bundle, manifests, or \"cluster\""
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "read manifests from this `file` or folder; - is standard input")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "write the simulation's log to this new `directory`, for explain and verify to read")
	cmd.Flags().BoolVar(&f.all, "all", false, "list every pod, however many there are")
	f.out.register(cmd)
	return cmd
}

func (a *app) simulate(ctx context.Context, f *simulateFlags, objects []eventlog.Object, settings *config.Config) (result *simulate.Result, err error) {
	if len(settings.Extenders) > 0 {
		a.printLines("note: ", "a simulation does not call the configuration's extenders")
	}
	options := scheduler.Options{Registry: a.registry}
	if f.dataDir == "" {
		return simulate.Run(ctx, objects, settings, options, nil)
	}
	quiet := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	log, err := stream.Open(ctx, stream.Options{Dir: f.dataDir, Logger: quiet})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.CombineErrors(err, log.Close()) }()
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	if bounds.Last > 0 {
		return nil, errors.WithHint(errors.Newf("%s already holds a log", f.dataDir), "give --data-dir a new directory")
	}
	return simulate.Run(ctx, objects, settings, options, log)
}

// simulated returns the objects of --from followed by those of the files, and the configuration to schedule them with.
func (a *app) simulated(ctx context.Context, f *simulateFlags) (objects []eventlog.Object, settings *config.Config, release kubeversion.Choice, err error) {
	switch {
	case f.cluster.from.from != "":
		cluster, err := f.cluster.open(ctx, a)
		if err != nil {
			return nil, nil, release, err
		}
		objects, err = cluster.startingPoint()
		if err != nil {
			return nil, nil, release, err
		}
		settings = cluster.Core().Config()
		release = cluster.release
	case f.cluster.at.text != "":
		return nil, nil, release, errors.New("--at needs --from")
	case len(f.files) == 0:
		return nil, nil, release, errors.WithHint(errors.New("there is nothing to simulate"), "give -f a file or folder of manifests, or --from a log or a cluster, or both")
	}
	if len(f.files) == 0 {
		return objects, settings, release, nil
	}
	added, err := a.readManifests(f.files, objects)
	if err != nil {
		return nil, nil, release, err
	}
	onlyTheFilesTell := release.Source == kubeversion.SourceDefault && kubeversion.OfNodes(added).Source == kubeversion.SourceNodes
	if settings == nil || onlyTheFilesTell {
		settings, release, err = f.cluster.configFor(ctx, a, source.KindManifests, added)
	}
	return append(objects, added...), settings, release, err
}

// startingPoint returns the objects as the open decisions would leave them.
func (cluster *clusterAt) startingPoint() ([]eventlog.Object, error) {
	for _, open := range cluster.Core().State().OpenDecisions() {
		if open.Withdrawn { // frees its room, so that the pod is decided again
			cluster.Complete(open)
		}
	}
	standing, err := cluster.CurrentObjects()
	objects := make([]eventlog.Object, len(standing))
	for i := range standing {
		objects[i] = standing[i].Value()
	}
	return objects, err
}
