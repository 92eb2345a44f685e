package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// measureCore decides in this process, with no manifest and no log. Its rate is taken as simulate takes its own,
// but the garbage collector has to share the one core.
func (b bench) measureCore(ctx context.Context) (figures, error) {
	debug.FreeOSMemory()
	// This makes Linux forget the peak of the earlier runs.
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return nil, errors.WithStack(err)
	}
	began := time.Now()
	simulation, err := b.startSimulation(nil)
	if err != nil {
		return nil, err
	}
	// The pods enter the queue here, before the first decision.
	simulation.Core().Advance(simulation.Now)
	measured := figures{startupSeconds: time.Since(began).Seconds()}

	cores := runtime.GOMAXPROCS(1)
	defer runtime.GOMAXPROCS(cores)
	var decisions, bound float64
	began = time.Now()
	simulation.Settle(ctx, func(d *eventlog.Decision) {
		simulation.Now = simulation.Now.Add(time.Millisecond)
		decisions++
		if d.Action == eventlog.ActionBind {
			bound++
		}
	})
	measured[decisionsPerSecond] = decisions / time.Since(began).Seconds()
	measured[podsBound] = bound
	rss, err := process.PeakRSS(os.Getpid())
	measured[peakMiB] = float64(rss) / (1 << 20)
	return measured, errors.Join(err, simulation.Err())
}

// startSimulation returns a simulation that holds the workload, and has decided nothing. The sink, if any, gets each event.
func (b bench) startSimulation(sink func(eventlog.Event) error) (*simulate.Scratch, error) {
	simulation, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	if err != nil {
		return nil, err
	}
	simulation.Sink = sink
	if err := simulation.Begin(config.Default(config.Catalog{}), nil); err != nil {
		return nil, err
	}
	for object := range b.Objects {
		simulation.Put(object)
	}
	return simulation, simulation.Err()
}
