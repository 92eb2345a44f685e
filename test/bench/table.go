package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (r *report) markdown() string {
	var live, alone strings.Builder
	for _, result := range r.Results {
		ours, peer := result.Median, r.find(result.Workload, kubeScheduler).Median
		if result.Side == offline {
			row(&alone, result.Workload, strconv.Itoa(len(result.Rounds)), cell(peer, nil, decisionsPerSecond),
				cell(ours, peer, decisionsPerSecond), cell(ours, nil, verifiedPerSecond))
			continue
		}
		if result.Side != berth {
			peer = nil
		}
		cells := []string{
			fmt.Sprintf("%s (%s / %s)", result.Workload, number(float64(result.Nodes)), number(float64(result.Pods))),
			result.Side, strconv.Itoa(len(result.Rounds)),
		}
		for _, name := range []measure{podsPerSecond, cpuSeconds, peakMiB, p50Millis, p99Millis, startupSeconds} {
			cells = append(cells, cell(ours, peer, name))
		}
		row(&live, append(cells, cell(ours, nil, eventsWritten))...)
	}
	return "Medians on " + r.Machine + ". Ratios are to kube-scheduler.\n" +
		table(live.String(), "Workload (nodes / pods)", "Side", "Rounds", "Pods/s", "CPU s", "Peak MiB", "p50 ms", "p99 ms", "Start-up s", "Events") +
		table(alone.String(), "Workload", "Rounds", "kube-scheduler decisions/s", "`berth simulate` decisions/s", "`berth verify` decisions/s")
}

func table(rows string, header ...string) string {
	if rows == "" {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n")
	row(&out, header...)
	return out.String() + strings.Repeat("|---", len(header)) + "|\n" + rows
}

func row(out *strings.Builder, cells ...string) {
	out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func cell(ours, peer figures, name measure) string {
	value, measured := ours[name]
	switch {
	case !measured:
		return ""
	case peer[name] == 0:
		return number(value)
	}
	return fmt.Sprintf("%s (%s×)", number(value), number(value/peer[name]))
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
