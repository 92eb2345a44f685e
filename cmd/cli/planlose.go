package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
)

type loseFlags struct {
	planFlags
	by    string
	span  rangeFlags
	every string
}

func (a *app) planLoseCommand() *cobra.Command {
	var f loseFlags
	cmd := &cobra.Command{
		Use:   "lose --by LABEL",
		Short: "Say whether the cluster survives the loss of each zone, rack or node",
		Long: `Lose has the nodes with each value of a label fall silent in turn, and lists the workloads whose pods cannot come back,
worst first. With --since, --until or --every it asks that of many moments of a log. It exits 0 if no loss strands a pod.`,
		Example: `  berth plan lose --by zone
  berth plan lose --by example.com/rack --since 7d --every 1h`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.by == "" {
				return errors.WithHint(errors.New("--by is missing"), "give it a node label, or \"zone\" or \"node\"")
			}
			if f.span.since != "" || f.span.until != "" || cmd.Flags().Changed("every") {
				return a.loseOverTime(cmd.Context(), &f)
			}
			return a.plan(cmd.Context(), &f.planFlags, nil, func(c *plan.Cluster, _ []eventlog.Object) (*plan.Plan, error) {
				return c.Lose(cmd.Context(), f.by)
			})
		},
	}
	f.register(cmd)
	f.span.register(cmd.Flags())
	cmd.Flags().StringVar(&f.by, "by", "", "lose the nodes with each value of this `label`; \"zone\", \"region\" and \"node\" are short for the usual ones")
	cmd.Flags().StringVar(&f.every, "every", "1h", "look at moments this `duration` apart")
	return cmd
}

func (a *app) loseOverTime(ctx context.Context, f *loseFlags) error {
	every, err := source.ParseAge(f.every)
	if err != nil || every <= 0 {
		return errors.WithHint(errors.Newf("--every is %q", f.every), "give a duration above zero, such as 1h")
	}
	if f.cluster.at.text != "" {
		return errors.New("--at does not go with --since, --until or --every")
	}
	if err := f.check(); err != nil {
		return err
	}
	src, err := f.cluster.from.openLog(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	moments, err := source.Ask(ctx, src, func() ([]store.Moment, error) { return f.moments(ctx, src, every) })
	if err != nil {
		return err
	}
	output := &planOutput{basis: basis{Coverage: f.span.Coverage}}
	history, cutShort, err := a.loseAt(ctx, f, src, moments, output)
	if err != nil {
		return err
	}
	var worst store.Moment
	output.Plan, worst = history.Plan(cutShort)
	output.At = &worst
	return a.finishPlan(ctx, &f.planFlags, history.Cluster, output)
}

// moments returns the first and last of the stretch, and those every so long between. Each has the time that was asked about.
func (f *loseFlags) moments(ctx context.Context, src *source.Source, every time.Duration) (moments []store.Moment, err error) {
	const most = 10_000
	first, last, err := f.span.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	start, err := src.At(ctx, f.span.since, now)
	if f.span.since == "" || errors.Is(err, source.ErrTooEarly) {
		start, err = src.At(ctx, strconv.FormatUint(min(first, last), 10), now)
	}
	if err != nil {
		return nil, err
	}
	end, err := src.At(ctx, strconv.FormatUint(last, 10), now)
	if err != nil {
		return nil, err
	}
	if _, asked := source.ParseMoment(f.span.since, now, end.Time); asked.After(start.Time) {
		start.Time = asked
	}
	count := end.Time.Sub(start.Time) / every
	if count > most {
		return nil, errors.WithHint(errors.Newf("that is %d moments, and the most is %d", count, most), "give --every a longer duration")
	}
	for t := start.Time; t.Before(end.Time); t = t.Add(every) {
		at, err := src.At(ctx, t.UTC().Format(time.RFC3339Nano), now)
		if err != nil {
			return nil, err
		}
		moments = append(moments, store.Moment{Seq: at.Seq, Time: t})
	}
	return append(moments, end), nil
}

// loseAt passes over the moments at which the log does not hold a whole cluster.
func (a *app) loseAt(ctx context.Context, f *loseFlags, src *source.Source, moments []store.Moment, output *planOutput) (history *plan.History, cutShort bool, err error) {
	options, err := f.cluster.config.coreOptions(ctx, a)
	if err != nil {
		return nil, false, err
	}
	progress := a.planProgress()
	defer progress.Done()
	deadline := f.deadline()
	history = &plan.History{}
	passedOver := errors.New("there is no moment to look at")
	for i, at := range moments {
		if history.Worst != nil && !deadline.IsZero() && time.Now().After(deadline) {
			return history, true, nil
		}
		progress.Set(uint64(i), uint64(len(moments)))
		scratch, err := source.Ask(ctx, src, func() (*simulate.Scratch, error) {
			state, err := store.StateAt(ctx, src.Log, at.Seq)
			if err != nil {
				return nil, err
			}
			return simulate.NewScratch(state, options)
		})
		if err != nil {
			return nil, false, err
		}
		settings := scratch.Core().Config()
		if settings != nil && history.Worst == nil {
			output.Kubernetes = a.releaseOfLog(options, settings.Release)
		}
		err = history.Lose(ctx, at, scratch, f.by, plan.Options{Core: a.defaultCoreOptions(), Now: at.Time, Deadline: deadline})
		if errors.Is(err, plan.ErrNothingToAsk) {
			passedOver = err
		} else if err != nil {
			return nil, false, err
		}
	}
	if history.Worst == nil {
		return nil, false, passedOver
	}
	return history, false, nil
}
