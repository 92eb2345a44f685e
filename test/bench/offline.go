package main

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// offlineTries make one round: a try is over in a fraction of a second, so one slow spell of the machine would settle it.
const offlineTries = 5

// measureOffline takes simulate's own rate with no log, and times the whole of verify on the log of a second run.
func (b bench) measureOffline(ctx context.Context, _ string) (figures, error) {
	manifests, data := filepath.Join(b.dir, "manifests.yaml"), filepath.Join(b.dir, "simulated")
	if _, err := os.Stat(manifests); err != nil {
		if err := b.writeManifests(manifests); err != nil {
			return nil, err
		}
		if _, err := b.berthJSON(ctx, "simulate", "-f", manifests, "--data-dir", data); err != nil {
			return nil, err
		}
	}
	tries := make([]figures, offlineTries)
	for i := range tries {
		var err error
		if tries[i], err = b.tryOffline(ctx, manifests, data); err != nil {
			return nil, err
		}
	}
	return medians(tries), nil
}

func (b bench) tryOffline(ctx context.Context, manifests, data string) (figures, error) {
	simulated, err := b.berthJSON(ctx, "simulate", "-f", manifests)
	if err != nil {
		return nil, err
	}
	if simulated.Unschedulable > 0 && !b.overfull {
		return nil, errors.Newf("simulate left %v pods pending", simulated.Unschedulable)
	}
	start := time.Now()
	verified, err := b.berthJSON(ctx, "verify", "--from", data)
	return figures{
		podsBound:          simulated.Bound,
		decisionsPerSecond: simulated.Decisions / simulated.DecideSeconds,
		verifiedPerSecond:  verified.Decisions / time.Since(start).Seconds(),
	}, err
}

type summary struct{ Bound, Unschedulable, Decisions, DecideSeconds float64 }

func (b bench) berthJSON(ctx context.Context, args ...string) (summary, error) {
	var s summary
	output, err := process.Output(ctx, b.programs[offline], append(args, "-o", "json")...)
	if err != nil {
		return s, err
	}
	err = json.Unmarshal([]byte(output), &s)
	return s, errors.Wrapf(err, "reading the output of berth %s", args[0])
}

func (b bench) writeManifests(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for _, typed := range slices.Concat(b.classes, b.objects()) {
		object, err := cluster.Unstructured(typed)
		if err != nil {
			return err
		}
		_, _ = out.WriteString("---\n") // Flush reports a failed write.
		if err := json.NewEncoder(out).Encode(object); err != nil {
			return errors.WithStack(err)
		}
	}
	return errors.WithStack(out.Flush())
}
