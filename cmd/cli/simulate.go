package cli

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// simulatedRows is how many rows of each table are shown without --all.
const simulatedRows = 25

type simulateFlags struct {
	all     bool
	world   worldFlags
	files   []string
	dataDir string
	out     output
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate -f FILE",
		Short: "Schedule manifests with no cluster",
		Long: "Schedules the pending pods of some manifests through the same core as 'berth run', playing the API server's part.\n" +
			"With --from, the manifests are added to that cluster. Exits 0 even when pods stay pending.",
		Example: "  berth simulate -f examples/preemption.yaml\n  berth simulate --from cluster -f new-service.yaml\n  berth simulate -f cluster/ --data-dir sim && berth explain --from sim web-0",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.simulate(cmd.Context(), &f)
			if err != nil {
				return err
			}
			if f.out.json {
				return writeJSON(a.stdout, result)
			}
			return printSimulation(screen.New(a.stdout), result, &f)
		},
	}
	f.world.register(cmd.Flags())
	cmd.Flags().Lookup("from").Usage = "start from this `source`: a data directory, a nats:// URL, a bundle, manifests, or \"cluster\""
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a `file` or folder of manifests; - is standard input")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "write the log to this new `directory`, for explain and verify")
	cmd.Flags().BoolVar(&f.all, "all", false, "list every pod, however many")
	f.out.register(cmd)
	return cmd
}

func (a *app) simulate(ctx context.Context, f *simulateFlags) (result *simulate.Result, err error) {
	objects, settings, err := a.simulated(ctx, f)
	if err != nil {
		return nil, err
	}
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

// simulated returns the objects of --from followed by those of the files.
func (a *app) simulated(ctx context.Context, f *simulateFlags) (objects []eventlog.Object, settings *config.Config, err error) {
	switch {
	case f.world.from.from != "":
		w, err := f.world.open(ctx, a)
		if err != nil {
			return nil, nil, err
		}
		if objects, err = w.startingPoint(); err != nil {
			return nil, nil, err
		}
		settings = w.Core().Config()
	case f.world.at.text != "":
		return nil, nil, errors.New("--at needs --from")
	case len(f.files) == 0:
		return nil, nil, errors.WithHint(errors.New("there is nothing to simulate"), "give -f a file or folder of manifests, or --from a log or a cluster, or both")
	default:
		if settings, err = f.world.config.load(ctx, a); err != nil {
			return nil, nil, err
		}
	}
	if len(f.files) == 0 {
		return objects, settings, nil
	}
	added, err := a.readManifests(f.files, objects)
	return append(objects, added...), settings, err
}

// startingPoint returns the objects as the open decisions would leave them.
func (w *world) startingPoint() ([]eventlog.Object, error) {
	for _, open := range w.Core().State().OpenDecisions() {
		if open.Withdrawn { // frees its room, so that the pod is decided again
			w.Complete(open)
		}
	}
	standing, err := w.CurrentObjects()
	objects := make([]eventlog.Object, len(standing))
	for i := range standing {
		objects[i] = standing[i].Value
	}
	return objects, err
}

func printSimulation(page *screen.Page, r *simulate.Result, f *simulateFlags) error {
	section := func(rows map[string]string, style screen.Style, titles ...string) {
		if len(rows) == 0 {
			return
		}
		table, pods := screen.NewTable(titles...), slices.Sorted(maps.Keys(rows))
		shown := len(pods)
		if !f.all {
			shown = min(shown, simulatedRows)
		}
		for _, pod := range pods[:shown] {
			table.Row(style, pod, rows[pod])
		}
		if page.Table(table); shown < len(pods) {
			page.Linef(screen.Faint, "and %d more; --all lists them", len(pods)-shown)
		}
		page.Gap()
	}
	section(r.Placements, screen.Plain, "POD", "NODE")
	section(r.Preempted, screen.Warn, "PREEMPTED", "FOR")
	section(r.Pending, screen.Bad, "PENDING", "WHY")
	page.Linef(screen.Bold, "%d bound, %d pending, %d preempted: %s in %s.",
		r.Bound, r.Unschedulable, len(r.Preempted), tallyOf(r.Decisions, "decision"), time.Duration(r.DecideSeconds*float64(time.Second)).Round(10*time.Microsecond))
	if f.dataDir != "" {
		page.Linef(screen.Plain, "The log is in %s. Ask it why with: berth explain --from %[1]s POD", f.dataDir)
	}
	return page.Flush()
}
