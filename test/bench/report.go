package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
)

// measure names a figure in results.json.
type measure string

const (
	podsPerSecond      measure = "podsPerSecond"
	podsBound          measure = "bound"
	eventsWritten      measure = "events"
	startupSeconds     measure = "startupSeconds"
	cpuSeconds         measure = "cpuSeconds"
	peakMiB            measure = "peakMiB"
	p50Millis          measure = "p50Millis"
	p99Millis          measure = "p99Millis"
	decisionsPerSecond measure = "decisionsPerSecond"
	verifiedPerSecond  measure = "verifiedPerSecond"

	// stoppedAfterPods is present only if the run was stopped early. The rates are then over so many pods.
	stoppedAfterPods measure = "stoppedAfterPods"

	// These are what a side without a cluster compares the figures above with.
	baselineDecisionsPerSecond measure = "baselineDecisionsPerSecond"
	baselineCPUSeconds         measure = "baselineCPUSeconds"
	tenthCPUSeconds            measure = "tenthCPUSeconds"
	tenthPeakMiB               measure = "tenthPeakMiB"
	oneCoreVerifiedPerSecond   measure = "oneCoreVerifiedPerSecond"
	oneCorePeakMiB             measure = "oneCorePeakMiB"
)

// figures lacks what does not apply to a side or a workload.
type figures map[measure]float64

func (f figures) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, fmt.Sprint(name, "=", number(f[name])))
	}
	return strings.Join(parts, " ")
}

type report struct {
	Machine string    `json:"machine"`
	Results []*result `json:"results"`
}

type result struct {
	Workload string    `json:"workload"`
	Side     string    `json:"side"`
	Nodes    int       `json:"nodes"`
	Pods     int       `json:"pods"`
	Median   figures   `json:"median"`
	Rounds   []figures `json:"rounds"`
}

func openReport(o options) (*report, error) {
	r := &report{}
	path := filepath.Join(o.out, "results.json")
	earlier, err := os.ReadFile(path)
	if o.merge && !errors.Is(err, os.ErrNotExist) {
		if err := errors.Join(err, json.Unmarshal(earlier, r)); err != nil {
			return nil, errors.Wrapf(err, "reading %s", path)
		}
	}
	r.Machine = machineName()
	return r, errors.WithStack(os.MkdirAll(o.out, 0o750))
}

func machineName() string {
	name := fmt.Sprintf("%d cores, %s/%s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	info, _ := os.ReadFile("/proc/cpuinfo") // The model is a nicety.
	for line := range strings.Lines(string(info)) {
		key, model, _ := strings.Cut(line, ":")
		if strings.TrimSpace(key) == "model name" {
			return name + ", " + strings.TrimSpace(model)
		}
	}
	return name
}

// add starts a result afresh in the first round. Results of another size go too, since ratios to them would mislead.
func (r *report) add(run result, round int, measured figures) {
	if round == 0 {
		r.Results = slices.DeleteFunc(r.Results, func(old *result) bool {
			return old.Workload == run.Workload && (old.Side == run.Side || old.Nodes != run.Nodes || old.Pods != run.Pods)
		})
		r.Results = append(r.Results, &run)
		slices.SortFunc(r.Results, func(a, b *result) int {
			return cmp.Or(
				workloadIndex(a.Workload)-workloadIndex(b.Workload),
				slices.Index(allSides, a.Side)-slices.Index(allSides, b.Side))
		})
	}
	into := r.find(run.Workload, run.Side)
	into.Rounds = append(into.Rounds, measured)
	into.Median = medians(into.Rounds)
}

// medians takes each figure over the rounds that have it.
func medians(rounds []figures) figures {
	byName := map[measure][]float64{}
	for _, round := range rounds {
		for name, value := range round {
			byName[name] = append(byName[name], value)
		}
	}
	middle := figures{}
	for name, values := range byName {
		slices.Sort(values)
		middle[name] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return middle
}

// find returns an empty result for a side that was not run.
func (r *report) find(workload, side string) *result {
	for _, result := range r.Results {
		if result.Workload == workload && result.Side == side {
			return result
		}
	}
	return &result{}
}

func (r *report) write(dir string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "results.json"), append(encoded, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "results.md"), []byte(r.markdown()), 0o644),
		os.WriteFile(filepath.Join(dir, "results.svg"), []byte(r.plot()), 0o644),
	)
}
