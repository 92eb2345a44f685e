package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var packingSeeds = flag.Int("seeds", 1, "how many clusters of each kind to make around a known best packing")

// podSizes are the least and the most cpu of a cluster's pods, in quarters.
type podSizes [2]int

var smallPods, mixedPods, largePods = podSizes{1, 16}, podSizes{2, 32}, podSizes{8, 36}

const (
	nodeCPU   = 16
	bestNodes = 60
)

// perfectWorkloads fills bestNodes nodes to the last millicore, and returns the Deployments in a random order. It cuts
// a node into pods, and repeats that on some nodes in each of three zones. Each cut is then a Deployment that can be
// spread over zones, or kept apart.
func perfectWorkloads(seed int, sizes podSizes) string {
	random := rand.New(rand.NewPCG(uint64(seed), 23))
	var workloads []string
	for left := bestNodes; left > 0; {
		replicas := min(3*(1+random.IntN(3)), left)
		left -= replicas
		for room := 4 * nodeCPU; room > 0; {
			size := sizes[0] + random.IntN(sizes[1]-sizes[0]+1)
			if room-size < sizes[0] {
				size = room
			}
			room -= size
			name := fmt.Sprint("app", len(workloads))
			rule := []string{"", spread(name), apart(name), spread(name) + apart(name)}[random.IntN(4)]
			requests := fmt.Sprintf("cpu: %dm, memory: %dMi", 250*size, size*(512+random.IntN(512)))
			workloads = append(workloads, deployment(name, replicas, requests, rule))
		}
	}
	random.Shuffle(len(workloads), func(i, j int) { workloads[i], workloads[j] = workloads[j], workloads[i] })
	return strings.Join(workloads, "")
}

func equalNodes(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(node(fmt.Sprintf("%c%03d", 'a'+i%3, i), nodeCPU, ""))
	}
	return text.String()
}

func underBothScores(t *testing.T, kinds []podSizes, test func(t *testing.T, settings *config.Config, workloads string)) {
	file := filepath.Join(t.TempDir(), "packing.yaml")
	err := os.WriteFile(file, []byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}`), 0o600)
	packing := must(config.Load(config.Source{File: must(file, err)}, config.Catalog{}))
	seeds := *packingSeeds * len(kinds)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		workloads := perfectWorkloads(seed, kinds[seed%len(kinds)])
		t.Run(fmt.Sprint("default/", seed), func(t *testing.T) { test(t, defaults(), workloads) })
		t.Run(fmt.Sprint("MostAllocated/", seed), func(t *testing.T) { test(t, packing, workloads) })
	}
}

// scattered returns the objects with their pods bound as the default scores would have it.
func scattered(t *testing.T, objects []eventlog.Object) []eventlog.Object {
	result := must(simulate.Run(t.Context(), slices.Clone(objects), defaults(), scheduler.Options{}, nil))
	if result.Unschedulable > 0 {
		t.Fatalf("the cluster starts with pending pods: %v", result.Pending)
	}
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pod.Spec.NodeName = result.Placements[eventlog.KeyOf(pod).String()]
		}
	}
	return objects
}

// checkEnd checks the end of a plan without the scheduler: every pod has a node that stays, within its cpu and the pod's anti-affinity.
func checkEnd(t *testing.T, p *plan.Plan, objects []eventlog.Object) {
	t.Helper()
	free := map[string]int64{}
	for _, node := range p.Nodes {
		if node.After != nil {
			free[node.Name] = 1000 * nodeCPU
		}
	}
	taken := map[string]bool{}
	for _, object := range objects {
		pod, ok := object.(*corev1.Pod)
		if !ok {
			continue
		}
		node, moved := p.Placements[eventlog.KeyOf(pod).String()]
		if !moved {
			node = pod.Spec.NodeName
		}
		free[node] -= pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		place := pod.Labels["app"] + " on " + node
		if free[node] < 0 || pod.Spec.Affinity != nil && taken[place] {
			t.Fatalf("%s cannot end on %q", pod.Name, node)
		}
		taken[place] = true
	}
}

// checkScales checks that each workload that a plan scales ends with the replicas that it is meant to have.
func checkScales(t *testing.T, p *plan.Plan, objects []eventlog.Object) {
	t.Helper()
	wanted := map[string]int{}
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			wanted[pod.Labels["app"]]++
		}
	}
	last := map[string]int{}
	for _, step := range p.Steps {
		if step.Action == plan.ActionScale {
			last[step.Workload.Name] = *step.Replicas
		}
	}
	for name, replicas := range last {
		if replicas != wanted[name] {
			t.Errorf("%s ends with %d replicas of %d", name, replicas, wanted[name])
		}
	}
}

func TestRemoveComesCloseToTheBestPacking(t *testing.T) {
	underBothScores(t, []podSizes{smallPods, mixedPods}, func(t *testing.T, settings *config.Config, workloads string) {
		const spare = 45
		objects := scattered(t, admit(equalNodes(bestNodes+spare)+workloads, nil))
		p := must(load(t, settings, objects).Remove(t.Context(), plan.RemoveQuery{}))
		t.Log(p.Answer)
		checkEnd(t, p, objects)
		if !p.OK || float64(p.Remove.Count) < 0.97*spare || *p.Limit.Bound != spare {
			t.Errorf("%d can go", spare)
		}
		if len(p.Blockers) != bestNodes+spare-p.Remove.Count {
			t.Errorf("%d nodes have a reason to stay", len(p.Blockers))
		}
	})
}

func TestAddComesCloseToTheBestPacking(t *testing.T) {
	// The first shape has the cheapest cpu.
	var shapes strings.Builder
	for _, shape := range []struct{ cpu, price int }{{nodeCPU, 100}, {nodeCPU / 2, 60}} {
		fmt.Fprintf(&shapes, "---\n{apiVersion: v1, kind: Node, metadata: {name: c%d, annotations: {berth/price: '%d'}}, status: {allocatable: {cpu: %[1]d, memory: %[3]dGi, pods: 110}}}\n",
			shape.cpu, shape.price, 4*shape.cpu)
	}
	underBothScores(t, []podSizes{smallPods, mixedPods, largePods}, func(t *testing.T, settings *config.Config, workloads string) {
		const present = 3
		const bestCost = 100 * (bestNodes - present)
		for _, given := range []bool{false, true} {
			q := plan.AddQuery{Shapes: must(plan.ShapesOf(admit(shapes.String(), nil)))}
			objects := admit(equalNodes(present)+workloads, nil)
			if given {
				objects = admit(equalNodes(present), nil)
				q.Objects = admit(workloads, objects)
			}
			p := must(load(t, settings, objects).Add(t.Context(), q))
			t.Log(p.Answer)
			checkEnd(t, p, slices.Concat(objects, q.Objects))
			checkScales(t, p, slices.Concat(objects, q.Objects))
			if !p.OK || p.Add.Cost > 1.03*bestCost || *p.Limit.Bound > bestCost {
				t.Errorf("with the pods given (%v) or pending, the best costs %d", given, bestCost)
			}
		}
	})
}
