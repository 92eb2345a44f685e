package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

// measureOffline takes simulate's own rate with no log, and times the whole of verify on the log of another run.
func (b bench) measureOffline(ctx context.Context) (figures, error) {
	manifests, err := b.manifestsOf(b.Workload)
	if err != nil {
		return nil, err
	}
	dataDir := filepath.Join(b.dir, "simulated")
	defer os.RemoveAll(dataDir)
	if _, err := b.runCommand(ctx, b.programs.berth, "simulate", "-f", manifests, "--data-dir", dataDir); err != nil {
		return nil, err
	}
	// A try is often over in a fraction of a second, so one slow spell of the machine would settle it.
	var tries []figures
	for range b.tries {
		simulated, err := b.runCommand(ctx, b.programs.berth, "simulate", "-f", manifests)
		if err != nil {
			return nil, err
		}
		if simulated.Unschedulable > 0 && !b.overfull {
			return nil, errors.Newf("simulate left %v pods pending", simulated.Unschedulable)
		}
		verified, err := b.runCommand(ctx, b.programs.berth, "verify", "--from", dataDir)
		if err != nil {
			return nil, err
		}
		tries = append(tries, figures{
			podsBound: simulated.Bound, decisionsPerSecond: simulated.decisionRate(), verifiedPerSecond: verified.Decisions / verified.seconds,
		})
	}
	return medians(tries), nil
}

// measureInTurn runs simulate with this build and some flags, and with another program and none.
// They take turns, so that both meet the same machine.
func (b bench) measureInTurn(ctx context.Context, other string, flags ...string) (figures, error) {
	manifests, err := b.manifestsOf(b.Workload)
	if err != nil {
		return nil, err
	}
	var tries []figures
	for range b.tries {
		ours, err := b.runCommand(ctx, append([]string{b.programs.berth, "simulate", "-f", manifests}, flags...)...)
		if err != nil {
			return nil, err
		}
		theirs, err := b.runCommand(ctx, other, "simulate", "-f", manifests)
		if err != nil {
			return nil, err
		}
		tries = append(tries, figures{
			decisionsPerSecond: ours.decisionRate(), baselineDecisionsPerSecond: theirs.decisionRate(),
			cpuSeconds: ours.cpuSeconds, baselineCPUSeconds: theirs.cpuSeconds,
		})
	}
	return medians(tries), nil
}

// measureGrowth takes the cost of the whole command, so reading the input counts.
func (b bench) measureGrowth(ctx context.Context) (figures, error) {
	tenth, err := b.generateAt(workload.Size{Nodes: b.size.Nodes / 10, Pods: b.size.Pods / 10})
	if err != nil {
		return nil, err
	}
	var runs []commandRun
	for _, w := range []workload.Workload{tenth, b.Workload} {
		manifests, err := b.manifestsOf(w)
		if err != nil {
			return nil, err
		}
		simulated, err := b.runCommand(ctx, b.programs.berth, "simulate", "-f", manifests)
		if err != nil {
			return nil, err
		}
		runs = append(runs, simulated)
	}
	small := runs[0]
	large := runs[1]
	return figures{
		tenthCPUSeconds: small.cpuSeconds, tenthPeakMiB: small.peakMiB,
		cpuSeconds: large.cpuSeconds, peakMiB: large.peakMiB, podsBound: large.Bound,
	}, nil
}

// commandRun is what a command of berth printed, and what it cost.
type commandRun struct {
	Bound, Unschedulable, Decisions, DecideSeconds, Events float64

	seconds, cpuSeconds, peakMiB float64
}

func (r commandRun) decisionRate() float64 { return r.Decisions / r.DecideSeconds }

func (b bench) runCommand(ctx context.Context, command ...string) (commandRun, error) {
	var r commandRun
	costFile := filepath.Join(b.dir, "cost")
	output, err := process.Output(ctx, b.programs.measure, slices.Concat([]string{costFile}, command, []string{"-o", "json"})...)
	if err != nil {
		return r, err
	}
	cost, err := os.ReadFile(costFile)
	if err != nil {
		return r, errors.WithStack(err)
	}
	_, costErr := fmt.Sscan(string(cost), &r.seconds, &r.cpuSeconds, &r.peakMiB)
	outputErr := json.Unmarshal([]byte(output), &r)
	return r, errors.Wrapf(errors.Join(costErr, outputErr), "reading the result of %v", command)
}

// manifestsOf returns a file with the workload as one List, which it writes only once.
func (b bench) manifestsOf(w workload.Workload) (string, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("%d-%d.json", w.Nodes, w.Pods))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", errors.WithStack(err)
	}
	defer file.Close()
	// Flush reports any write that failed.
	out := bufio.NewWriter(file)
	fmt.Fprint(out, `{"apiVersion":"v1","kind":"List","items":[`)
	separator := ""
	for object := range w.Objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return "", errors.WithStack(err)
		}
		// This selects the release of the kube-scheduler that is measured. A baseline may be too old to have --kubernetes.
		if node, ok := object.(*corev1.Node); ok {
			node.Status.NodeInfo.KubeletVersion = "v1.34.3"
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		fmt.Fprint(out, separator)
		separator = ","
		if err := json.NewEncoder(out).Encode(object); err != nil {
			return "", errors.WithStack(err)
		}
	}
	fmt.Fprintln(out, "]}")
	return path, errors.WithStack(out.Flush())
}
