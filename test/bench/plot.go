package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The plot's layout, in pixels.
const (
	labelWidth, panelWidth, longestBar = 110, 250, 190
	top, barPitch, groupGap            = 66, 16, 14
)

var (
	colours = map[string]string{kubeScheduler: "#8c959f", nullBinder: "#d4a72c", berth: "#0969da"}
	panels  = []struct {
		measure measure
		title   string
	}{
		{measure: podsPerSecond, title: "Pods a second (more is better)"},
		{measure: cpuSeconds, title: "CPU seconds (less is better)"},
		{measure: peakMiB, title: "Peak MiB (less is better)"},
	}
)

// plot draws the end-to-end figures as bars from zero, with one scale for each panel.
func (r *report) plot() string {
	var svg strings.Builder
	text := func(x, y float64, attributes, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f"%s>%s</text>`+"\n", x, y, attributes, html.EscapeString(words))
	}
	bar := func(x, y, width float64, side string) {
		fmt.Fprintf(&svg, `<rect x="%.0f" y="%.0f" width="%.1f" height="13" rx="2" fill="%s"/>`+"\n", x, y-11, width, colours[side])
	}
	for i, side := range liveSides {
		bar(float64(labelWidth+i*130), 24, 13, side)
		text(float64(labelWidth+i*130+19), 24, "", side)
	}
	for i, panel := range panels {
		text(float64(labelWidth+i*panelWidth), top-10, ` font-weight="600"`, panel.title)
	}
	y := float64(top - groupGap)
	workload := ""
	for _, result := range r.plotted() {
		y += barPitch
		if result.Workload != workload {
			y += groupGap
			workload = result.Workload
			text(labelWidth-12, y, ` text-anchor="end" font-weight="600"`, workload)
		}
		for i, panel := range panels {
			x := float64(labelWidth + i*panelWidth)
			value, measured := result.Median[panel.measure]
			if !measured {
				text(x, y, ` fill="#59636e"`, "stopped early")
				continue
			}
			width := max(1, longestBar*value/r.largest(panel.measure))
			bar(x, y, width, result.Side)
			text(x+width+5, y, "", number(value))
		}
	}
	text(labelWidth, y+30, ` fill="#59636e"`, r.Machine)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %.0f" font-family="sans-serif" font-size="12" fill="#1f2328" role="img">
<title>Berth beside kube-scheduler on a real API server</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%s</svg>
`, labelWidth+len(panels)*panelWidth, y+44, svg.String())
}

// plotted returns the runs on a cluster of the workloads that both schedulers ran.
func (r *report) plotted() (results []*result) {
	for _, result := range r.Results {
		bothRan := r.find(result.Workload, berth).Median != nil && r.find(result.Workload, kubeScheduler).Median != nil
		if bothRan && slices.Contains(liveSides, result.Side) {
			results = append(results, result)
		}
	}
	return results
}

func (r *report) largest(name measure) float64 {
	largest := 1e-9
	for _, result := range r.plotted() {
		largest = max(largest, result.Median[name])
	}
	return largest
}
