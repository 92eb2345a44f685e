package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

type simulateFlags struct {
	all     bool
	cluster clusterAtFlags
	files   []string
	dataDir string
	out     output

	replaceVictims bool
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate -f FILE",
		Short: "Schedule manifests with no cluster",
		Long: `Simulate schedules the pending pods of some manifests with the same code as 'berth run', and plays the API server and
the controllers itself. With --from, it applies the manifests to that cluster first, so an update is played as its rollout.
It exits 0 even if pods stay pending.`,
		Example: `  berth simulate -f examples/preemption.yaml
  berth simulate --from cluster -f new-service.yaml
  berth simulate -f cluster/ --data-dir sim && berth explain --from sim web-0`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			simulation, release, err := a.simulated(cmd.Context(), &f)
			if err != nil {
				return err
			}
			a.warnOfUnreadFields(simulation.Config, simulation.Cluster, simulation.Manifests)
			result, err := a.simulate(cmd.Context(), &f, simulation)
			if err != nil {
				return err
			}
			restsOn := basis{Kubernetes: release, MissingPods: a.missingPods, Coverage: f.cluster.at.Coverage}
			if f.out.json {
				return writeJSON(a.stdout, struct {
					*simulate.Result
					basis
				}{Result: result, basis: restsOn})
			}
			return errors.Join(render.Simulation(a.stdout, result, f.dataDir, f.all), restsOn.print(a.stdout))
		},
	}
	f.cluster.register(cmd.Flags())
	cmd.Flags().Lookup("from").Usage = "start from the cluster in this `source`: a data directory, a nats:// URL, a bundle, manifests, or \"cluster\""
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "read manifests from this `file` or folder; - is standard input")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "write the simulation's log to this new `directory`, for explain and verify to read")
	cmd.Flags().BoolVar(&f.all, "all", false, "list every pod, however many there are")
	cmd.Flags().BoolVar(&f.replaceVictims, "replace-victims", false, "have controllers replace the victims of preemption, and schedule those pods too")
	f.out.register(cmd)
	return cmd
}

func (a *app) simulate(ctx context.Context, f *simulateFlags, simulation *simulate.Simulation) (result *simulate.Result, err error) {
	if len(simulation.Config.Extenders) > 0 {
		a.printLines("note: ", "a simulation does not call the configuration's extenders")
	}
	if f.dataDir == "" {
		return simulation.Run(ctx)
	}
	log, err := stream.Open(ctx, stream.Options{Dir: f.dataDir, Logger: a.warningLogger()})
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
	simulation.Log = log
	return simulation.Run(ctx)
}

// simulated returns the simulation that the flags ask for.
func (a *app) simulated(ctx context.Context, f *simulateFlags) (sim *simulate.Simulation, release kubeversion.Choice, err error) {
	sim = &simulate.Simulation{Core: a.defaultCoreOptions(), ReplaceVictims: f.replaceVictims}
	switch {
	case f.cluster.from.from != "":
		cluster, err := f.cluster.open(ctx, a)
		if err != nil {
			return nil, release, err
		}
		sim.Cluster, err = cluster.startingPoint()
		if err != nil {
			return nil, release, err
		}
		sim.Templates = cluster.Templates
		sim.Config = cluster.Core().Config()
		release = cluster.release
	case f.cluster.at.text != "":
		return nil, release, errors.New("--at needs --from")
	case len(f.files) == 0:
		return nil, release, errors.WithHint(errors.New("there is nothing to simulate"), "give -f a file or folder of manifests, or --from a log or a cluster, or both")
	}
	if len(f.files) > 0 {
		sim.Manifests, err = a.readManifests(f.files, sim.Cluster)
		if err != nil {
			return nil, release, err
		}
	}
	onlyTheFilesTell := release.Source == kubeversion.SourceDefault && kubeversion.OfNodes(sim.Manifests).Source == kubeversion.SourceNodes
	if sim.Config == nil || onlyTheFilesTell {
		sim.Config, release, err = f.cluster.configFor(ctx, a, source.KindManifests, sim.Manifests)
	}
	return sim, release, err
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
