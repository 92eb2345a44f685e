package main

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/test/internal/workload"
)

const traceName = "openb"

// definition says how a workload is made and measured.
type definition struct {
	name      string
	generate  func(workload.Size) workload.Workload // The trace has none.
	appliesTo []string                              // The sides that measure it.
	// nodeFactor and podFactor multiply -nodes and -pods. Zero means one.
	nodeFactor, podFactor int
	// overfull counts a refusal as a pod's answer. Elsewhere every pod must be bound.
	overfull bool
	// neverBound says that the pods wait for a controller, and none runs. Only decisions can be counted then.
	neverBound bool
	// victims is how many pods each one of the backlog evicts.
	victims int
}

var (
	usualSides = []string{kubeScheduler, nullBinder, berth, offline, baseline, newest, growth}

	// definitions are in the order of the tables.
	definitions = []definition{
		{name: "mixed", generate: workload.Mixed, appliesTo: []string{kubeScheduler, nullBinder, berth, offline, newest, growth, longLog}},
		{name: "mixed-dense", generate: workload.Mixed, podFactor: 5, overfull: true, appliesTo: []string{kubeScheduler, offline, newest}},
		{name: "volumes", generate: workload.LocalVolumes, neverBound: true, appliesTo: []string{kubeScheduler, offline, newest, growth}},
		{name: "statefulsets", generate: workload.StatefulSets, appliesTo: []string{kubeScheduler, offline, newest, growth}},
		{name: "namespaces", generate: workload.Namespaces, appliesTo: []string{newest, growth}},
		{name: "deployment", generate: workload.Deployment, nodeFactor: 4, podFactor: 4, appliesTo: []string{newest, growth}},
		{name: "basic", generate: workload.Basic, appliesTo: usualSides},
		{name: "distinct", generate: workload.Distinct, appliesTo: usualSides},
		{name: "spread", generate: workload.Spread, appliesTo: usualSides},
		{name: "antiaffinity", generate: workload.AntiAffinity, appliesTo: usualSides},
		{name: traceName, overfull: true, appliesTo: []string{kubeScheduler, nullBinder, berth, offline, baseline, newest}},
		{name: "preemption", generate: workload.Preemption, victims: workload.VictimsPerPod, appliesTo: usualSides},
		// A pod with a device takes more than a binding, so the null binder would be no fair limit.
		{name: "dra", generate: workload.Devices, appliesTo: []string{kubeScheduler, berth, offline, baseline, newest, growth}},
		{name: "mixed-large", generate: workload.Mixed, nodeFactor: 20, podFactor: 10, appliesTo: []string{nullBinder, berth}},
		{name: "mixed-huge", generate: workload.Mixed, nodeFactor: 200, podFactor: 100, appliesTo: []string{coreOnly}},
	}
)

func workloadNames() (names []string) {
	for _, d := range definitions {
		names = append(names, d.name)
	}
	return names
}

func workloadIndex(name string) int { return slices.Index(workloadNames(), name) }

func (b bench) generateAt(size workload.Size) (workload.Workload, error) {
	if b.name == traceName {
		return readTrace(b.trace, size)
	}
	size.Nodes *= cmp.Or(b.nodeFactor, 1)
	size.Pods *= cmp.Or(b.podFactor, 1)
	return b.generate(size), nil
}
