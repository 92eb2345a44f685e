package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

// rollouts is how often the long log replaces every pod. A pod's life takes five events, so at the
// usual size each rollout is one stretch between snapshots.
const rollouts = 15

// measureLongLog times the whole of verify on one core and on all.
func (b bench) measureLongLog(ctx context.Context) (figures, error) {
	dataDir := filepath.Join(b.dir, "long-log")
	defer os.RemoveAll(dataDir)
	if err := b.writeLongLog(ctx, dataDir); err != nil {
		return nil, errors.Wrap(err, "writing the log")
	}
	one, err := b.runCommand(ctx, "env", "GOMAXPROCS=1", b.programs.berth, "verify", "--from", dataDir)
	if err != nil {
		return nil, err
	}
	all, err := b.runCommand(ctx, b.programs.berth, "verify", "--from", dataDir)
	return figures{
		eventsWritten: all.Events, oneCoreVerifiedPerSecond: one.Decisions / one.seconds, oneCorePeakMiB: one.peakMiB,
		verifiedPerSecond: all.Decisions / all.seconds, peakMiB: all.peakMiB,
	}, err
}

func (b bench) writeLongLog(ctx context.Context, dataDir string) (err error) {
	log, err := stream.Open(ctx, stream.Options{Dir: dataDir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	recording := store.NewRecording(log, eventlog.Position{})
	simulation, err := b.startSimulation(func(e eventlog.Event) error { return recording.Add(ctx, e) })
	if err != nil {
		return err
	}
	passTime := func(*eventlog.Decision) { simulation.Now = simulation.Now.Add(time.Millisecond) }
	for rollout := range rollouts {
		for object := range b.Objects {
			pod, isPod := object.(*corev1.Pod)
			if !isPod {
				continue
			}
			// A pod with a new UID replaces the one of its name.
			pod.UID += types.UID(fmt.Sprint("-", rollout))
			simulation.Put(pod)
			simulation.Settle(ctx, passTime)
			checkpoint, err := recording.Checkpoint(ctx, simulation.Core().State())
			if err != nil {
				return err
			}
			if checkpoint != nil {
				simulation.Emit(checkpoint)
			}
		}
	}
	return errors.Join(simulation.Err(), recording.Flush(ctx))
}
