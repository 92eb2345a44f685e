package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// table has a row for each result of some sides.
type table struct {
	sides  []string
	header []string
	// cells is given a result, and kube-scheduler's figures for the same workload.
	cells func(r *result, peer figures) []string
}

var tables = []table{
	{
		sides:  liveSides,
		header: []string{"Side", "Pods/s", "CPU s", "Peak MiB", "p50 ms", "p99 ms", "Start-up s", "Events"},
		cells: func(r *result, peer figures) []string {
			if r.Side != berth {
				peer = nil
			}
			cells := []string{r.Side + stoppedEarly(r.Median)}
			for _, name := range []measure{podsPerSecond, cpuSeconds, peakMiB, p50Millis, p99Millis, startupSeconds} {
				cells = append(cells, r.Median.ratio(name, peer[name]))
			}
			return append(cells, r.Median.plain(eventsWritten))
		},
	},
	{
		sides:  []string{offline},
		header: []string{"kube-scheduler decisions/s", "`berth simulate` decisions/s", "`berth verify` decisions/s"},
		cells: func(r *result, peer figures) []string {
			return []string{
				peer.plain(decisionsPerSecond) + stoppedEarly(peer),
				r.Median.ratio(decisionsPerSecond, peer[decisionsPerSecond]), r.Median.plain(verifiedPerSecond),
			}
		},
	},
	{
		sides:  []string{baseline},
		header: []string{"Baseline decisions/s", "This build's", "Baseline CPU s", "This build's"},
		cells: func(r *result, _ figures) []string {
			return append(r.Median.pair(baselineDecisionsPerSecond, decisionsPerSecond), r.Median.pair(baselineCPUSeconds, cpuSeconds)...)
		},
	},
	{
		sides:  []string{newest},
		header: []string{"Decisions/s by the rules of 1.34", "By those of " + config.NewestRelease()},
		cells: func(r *result, _ figures) []string {
			return r.Median.pair(baselineDecisionsPerSecond, decisionsPerSecond)
		},
	},
	{
		sides:  []string{growth},
		header: []string{"CPU s at a tenth of the size", "At the whole", "Peak MiB at a tenth", "At the whole"},
		cells: func(r *result, _ figures) []string {
			return append(r.Median.pair(tenthCPUSeconds, cpuSeconds), r.Median.pair(tenthPeakMiB, peakMiB)...)
		},
	},
	{
		sides:  []string{longLog},
		header: []string{"Events in the log", "`berth verify` decisions/s on one core", "On all", "Peak MiB on one core", "On all"},
		cells: func(r *result, _ figures) []string {
			return slices.Concat([]string{r.Median.plain(eventsWritten)},
				r.Median.pair(oneCoreVerifiedPerSecond, verifiedPerSecond), r.Median.pair(oneCorePeakMiB, peakMiB))
		},
	},
	{
		sides:  []string{coreOnly},
		header: []string{"Decisions/s on one core", "Peak MiB", "Bound", "Loading s"},
		cells: func(r *result, _ figures) []string {
			return []string{r.Median.plain(decisionsPerSecond), r.Median.plain(peakMiB), r.Median.plain(podsBound), r.Median.plain(startupSeconds)}
		},
	},
}

func (r *report) markdown() string {
	var out strings.Builder
	out.WriteString("Medians on " + r.Machine + ". Ratios are to kube-scheduler where a table has it, and otherwise to the column before.\n")
	for _, t := range tables {
		var rows strings.Builder
		for _, result := range r.Results {
			if slices.Contains(t.sides, result.Side) {
				workload := fmt.Sprintf("%s (%s / %s)", result.Workload, number(float64(result.Nodes)), number(float64(result.Pods)))
				cells := t.cells(result, r.find(result.Workload, kubeScheduler).Median)
				row(&rows, slices.Concat([]string{workload, strconv.Itoa(len(result.Rounds))}, cells)...)
			}
		}
		if rows.Len() == 0 {
			continue
		}
		header := slices.Concat([]string{"Workload (nodes / pods)", "Rounds"}, t.header)
		out.WriteString("\n")
		row(&out, header...)
		out.WriteString(strings.Repeat("|---", len(header)) + "|\n" + rows.String())
	}
	return out.String()
}

func row(out *strings.Builder, cells ...string) {
	out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func stoppedEarly(f figures) string {
	if f[stoppedAfterPods] == 0 {
		return ""
	}
	return ", stopped after " + f.plain(stoppedAfterPods) + " pods"
}

// plain is empty for a figure that was not measured.
func (f figures) plain(name measure) string {
	value, measured := f[name]
	if !measured {
		return ""
	}
	return number(value)
}

// ratio adds to a figure its ratio to another value, if there is one. Near 1 it keeps the digits that show a loss of 5%.
func (f figures) ratio(name measure, other float64) string {
	if f[name] == 0 || other == 0 {
		return f.plain(name)
	}
	ratio := f[name] / other
	if 1 <= ratio && ratio < 2 {
		return fmt.Sprintf("%s (%.2f×)", f.plain(name), ratio)
	}
	return fmt.Sprintf("%s (%s×)", f.plain(name), number(ratio))
}

func (f figures) pair(before, after measure) []string {
	return []string{f.plain(before), f.ratio(after, f[before])}
}

// number keeps at least two significant digits of a fraction, and groups thousands.
func number(value float64) string {
	switch {
	case value < 1:
		return strconv.FormatFloat(value, 'g', 2, 64)
	case value < 10 && value != math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
