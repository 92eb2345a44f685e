package main

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/growth/loops"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

// These are for each unit of size. The smallest cluster must be large enough for the core to use its caches.
const (
	nodesPerUnit = 10
	podsPerUnit  = 20
)

// workloadCase grows a workload of the benchmarks in every direction at once: nodes, pods, apps and namespaces.
type workloadCase struct {
	name     string
	generate func(workload.Size) workload.Workload
}

var workloadCases = []workloadCase{
	{name: "mixed", generate: workload.Mixed},
	{name: "StatefulSets", generate: workload.StatefulSets},
	{name: "one chart in many namespaces", generate: workload.Namespaces},
	{name: "one Deployment", generate: workload.Deployment},
	{name: "local volumes", generate: workload.LocalVolumes},
}

// play has no bystander, because the nodes have a bearing on every pod.
func (c workloadCase) play(size int, _ *loops.Work) loops.Work {
	generated := c.generate(workload.Size{Nodes: nodesPerUnit * size, Pods: podsPerUnit * size})
	objects := slices.Collect(generated.Objects)
	w := newWorld()
	work := measure(func() { w.add(objects...) })
	if w.actions[eventlog.ActionBind] != generated.Pods {
		check(fmt.Errorf("%s has %d pods, and the decisions were %v", c.name, generated.Pods, w.actions))
	}
	return work
}
