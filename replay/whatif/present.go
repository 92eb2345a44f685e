package whatif

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// RunOnObjects is Run for a cluster that has no history. It makes one by scheduling the pending pods with settings.
// A change to the cluster comes after that. Without one, it is those decisions that are made again.
func RunOnObjects(ctx context.Context, objects []eventlog.Object, settings *config.Config, options Options) (*Report, error) {
	options.templates = simulate.TemplatesOf(objects)
	log := &eventlog.Memory{}
	result, err := simulate.Run(ctx, objects, settings, scheduler.Options{Registry: options.Core.Registry}, log)
	if err != nil {
		return nil, err
	}
	held, err := store.RangeOf(ctx, log)
	if err != nil {
		return nil, err
	}
	options.First = 1
	options.Last = held.Newest.Seq
	if options.ChangesCluster() {
		options.First = options.Last + 1
	}
	report, err := Run(ctx, &source.Source{Kind: source.KindLog, Log: log}, options)
	if err != nil {
		return nil, err
	}
	report.NoHistory = true
	report.Assumptions = slices.DeleteFunc(report.Assumptions, func(text string) bool { return text == assumeArrivals.text })
	if result.Bound > 0 {
		report.Assumptions = append(report.Assumptions, assumeScheduledFirst(result.Bound))
	}
	return report, nil
}
