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
	if earlier, err := os.ReadFile(path); o.merge && !errors.Is(err, os.ErrNotExist) {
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
		if key, model, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return name + ", " + strings.TrimSpace(model)
		}
	}
	return name
}

// add starts a result afresh in the first round. Results of another size go too, since ratios to them would mislead.
func (r *report) add(w workload, side string, round int, measured figures) {
	if round == 0 {
		r.Results = slices.DeleteFunc(r.Results, func(old *result) bool {
			return old.Workload == w.name && (old.Side == side || old.Nodes != len(w.nodes) || old.Pods != len(w.backlog))
		})
		r.Results = append(r.Results, &result{Workload: w.name, Side: side, Nodes: len(w.nodes), Pods: len(w.backlog)})
		slices.SortFunc(r.Results, func(a, b *result) int {
			return cmp.Or(
				slices.Index(workloadNames, a.Workload)-slices.Index(workloadNames, b.Workload),
				slices.Index(allSides, a.Side)-slices.Index(allSides, b.Side))
		})
	}
	into := r.find(w.name, side)
	into.Rounds = append(into.Rounds, measured)
	into.Median = medians(into.Rounds)
}

func medians(rounds []figures) figures {
	middle := figures{}
	for name := range rounds[0] {
		var values []float64
		for _, round := range rounds {
			values = append(values, round[name])
		}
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
