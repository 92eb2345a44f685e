package whatif

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// Options say what to replay, and what to change.
type Options struct {
	// Core.Config is the other configuration, and Core.Kubernetes the other release. Without them, each Epoch keeps its own.
	Core        scheduler.Options
	First, Last uint64 // events, as Source.Between gives them
	ClosedLoop  bool

	// The next four change the cluster at the start of the stretch, and imply the closed loop.
	// Add is given the objects that exist then, and returns those to apply, from manifest.Set.Admit.
	Add func(existing []eventlog.Object) ([]eventlog.Object, error)
	// These hold names of nodes and label selectors. Nodes that are lost fall silent, and stay. Those that are drained
	// stay too, cordoned. Those of Without are drained and then deleted, unless they make up a zone, which is lost.
	Lose, Drain, Without []string

	// Progress, if set, hears how much of the work is done.
	Progress func(done, total uint64)
	// AtEnd, if set, is shown the cluster as a closed loop leaves it. It must copy what it keeps.
	AtEnd func(*scheduler.Core)

	templates simulate.Templates
	// controlFrom is set in the control run, which changes nothing, to the event at which the other run began to simulate.
	controlFrom uint64
}

// ChangesCluster reports whether the options add anything, or take a node out of service.
func (o *Options) ChangesCluster() bool {
	return o.Add != nil || len(o.Lose)+len(o.Drain)+len(o.Without) > 0
}

// needsControl reports whether a simulation's own drift from the record could be taken for the effect of a change.
func (o *Options) needsControl() bool {
	return o.ChangesCluster() || o.ClosedLoop && o.Core.Overrides()
}

// replayer makes a later pass over the log. The first gave it the record, so it knows what is to come.
type replayer struct {
	Options
	record *record
	core   *scheduler.Core
	report *Report
	notes  assumptions
	blame  *blame // nil unless the Epoch is replayed under another release than its own

	run     *run        // what would have been
	overlay *overlay    // in the open loop
	sim     *simulation // in the closed loop, once it has left the record
}

// Run replays a stretch of a log.
func Run(ctx context.Context, src *source.Source, options Options) (*Report, error) {
	options.ClosedLoop = options.ClosedLoop || options.ChangesCluster()
	recorded, err := readRecord(ctx, src, &options)
	if err != nil {
		return nil, err
	}
	report, err := replayOver(ctx, src, recorded, options, 1)
	if err != nil || !options.needsControl() || report.SimulatedFrom == nil {
		return report, err
	}
	// The control run simulates from the same event with nothing changed, which shows how far a simulation strays by itself.
	options.controlFrom = report.SimulatedFrom.Seq
	overrode := options.Core.Overrides()
	options.AtEnd = nil
	options.Core.Config = nil
	options.Core.Kubernetes = ""
	unchanged, err := replayOver(ctx, src, recorded, options, 2)
	switch {
	case err == nil:
		report.Unchanged = &Drift{Totals: unchanged.WhatIf, Moved: unchanged.Moved, Pods: unchanged.Pods}
	case overrode && ctx.Err() == nil && !errors.Is(err, eventlog.ErrPurged):
		// The log's own configuration may name a plugin that this program lacks.
		report.Assumptions = append(report.Assumptions, assumeNoControl(err))
	default:
		return nil, errors.Wrap(err, "with nothing changed")
	}
	return report, nil
}

func replayOver(ctx context.Context, src *source.Source, recorded *record, options Options, pass uint64) (*Report, error) {
	state, err := store.StateAt(ctx, src.Log, options.First-1)
	if err != nil {
		return nil, err
	}
	options.Core.NoSafetyNet = true
	options.Core.HoldsInSimulation = recorded.shadow // Its pods come and go as a live cluster's do.
	core, err := scheduler.New(state, options.Core)
	if err != nil {
		return nil, err
	}
	r := &replayer{
		Options: options, record: recorded, core: core, report: newReport(&options, recorded),
		notes: assumptions{}, run: newRun(state), overlay: newOverlay(),
	}
	if err := r.beginEpoch(); err != nil {
		return nil, err
	}
	for e, err := range src.Events(ctx, options.First, options.Last) {
		if err == nil {
			err = r.event(ctx, e)
		}
		if err != nil {
			return nil, err
		}
		options.tell(pass, e.Seq)
	}
	if err := r.finish(ctx); err != nil {
		return nil, err
	}
	if options.AtEnd != nil && options.ClosedLoop {
		options.AtEnd(r.core)
	}
	return r.report, nil
}

// tell reports progress. The log is read twice, and a third time for a control run.
func (o *Options) tell(pass, seq uint64) {
	passes := uint64(2)
	if pass == 2 || o.needsControl() {
		passes++
	}
	if o.Progress != nil {
		events := o.Last - o.First + 1
		o.Progress(pass*events+seq-o.First+1, passes*events)
	}
}

func (r *replayer) event(ctx context.Context, e eventlog.Event) error {
	if r.sim == nil {
		leave := r.ChangesCluster() && r.core.State().Synced() && r.core.State().Run() == nil
		if r.controlFrom != 0 {
			leave = e.Seq >= r.controlFrom
		} else if !leave {
			var err error
			leave, err = r.decideAgain(ctx, e)
			if err != nil {
				return errors.Wrapf(err, "event %d", e.Seq)
			}
		}
		if !leave || !r.ClosedLoop {
			return r.follow(e)
		}
		r.blame = nil
		if err := r.leaveRecord(ctx, e); err != nil {
			return err
		}
	}
	r.sim.event(ctx, e)
	return errors.Wrapf(r.sim.Err(), "simulating beside event %d", e.Seq)
}

func (r *replayer) follow(e eventlog.Event) error {
	if err := r.core.Apply(e); err != nil {
		return err
	}
	r.run.follow(e)
	if e.Body.Type() == eventlog.TypeEpoch {
		return r.beginEpoch()
	}
	if r.blame != nil {
		r.blame.follow()
	}
	return nil
}

// beginEpoch notes the release of the Epoch that is now in force, if there is one yet.
func (r *replayer) beginEpoch() (err error) {
	if epoch, _ := r.core.State().Epoch(); epoch == nil {
		return nil
	}
	release := r.core.Config().Release
	if !slices.Contains(r.report.Releases, release) {
		r.report.Releases = append(r.report.Releases, release)
	}
	r.blame, err = newBlame(r.core)
	if r.blame != nil && r.Core.Config == nil {
		r.notes.add(assumeDefaults)
	}
	return err
}

func (r *replayer) finish(ctx context.Context) error {
	if r.sim == nil && r.ChangesCluster() {
		if !r.core.State().Synced() {
			return errors.New("the scheduler was still reading the cluster throughout that stretch, so there is nothing to change")
		}
		if err := r.leaveRecord(ctx, eventlog.Event{Seq: r.Last + 1, Time: r.core.State().Time()}); err != nil {
			return err
		}
	}
	switch {
	case r.sim != nil:
		r.sim.finish(ctx, r.record.end.Time)
		if err := errors.CombineErrors(r.sim.Err(), ctx.Err()); err != nil {
			return errors.Wrap(err, "simulating")
		}
	case len(r.report.Differences) > 0:
		r.notes.add(assumeOpenLoop)
		r.overlay.apply(r.run)
	}
	r.noteConfiguration()
	r.noteUnrecorded()
	r.report.compare(r.record.run, r.run, r.sim != nil)
	r.report.Assumptions = r.notes.list()
	if r.sim != nil {
		r.report.Assumptions = append(r.report.Assumptions, r.sim.Assumptions()...)
	}
	return nil
}
