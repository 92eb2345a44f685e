package plan_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var packingSeeds = flag.Int("seeds", 1, "how many clusters of each family to make around a known best packing")

func onEachPacking(t *testing.T, test func(t *testing.T, settings *config.Config, best perfect)) {
	file := filepath.Join(t.TempDir(), "packing.yaml")
	err := os.WriteFile(file, []byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}`), 0o600)
	packing := must(config.Load(config.Source{File: must(file, err)}, config.Catalog{}))
	for _, f := range families {
		if testing.Short() && f.name != "unevenZones" {
			continue
		}
		if testing.Short() {
			f.nodes = 12
		}
		for seed := range *packingSeeds {
			best := f.generate(seed)
			t.Run(fmt.Sprint(f.name, "/default/", seed), func(t *testing.T) { test(t, defaults(), best) })
			t.Run(fmt.Sprint(f.name, "/MostAllocated/", seed), func(t *testing.T) { test(t, packing, best) })
		}
	}
}

// The cluster has each node of the best packing twice, so half of its cost can go.
func TestRemoveComesCloseToTheBestPacking(t *testing.T) {
	onEachPacking(t, func(t *testing.T, settings *config.Config, best perfect) {
		objects := twiceAsLarge(t, best)
		p := must(load(t, settings, objects).Remove(t.Context(), plan.RemoveQuery{}))
		t.Log(p.Answer)
		checkEnd(t, p, objects)
		spare := priceOf(best.nodes)
		if !p.OK || p.Remove.Cost < 0.97*spare || *p.Limit.Bound < spare || *p.Limit.Bound > 1.01*spare {
			t.Errorf("the best saves %v", spare)
		}
		if len(p.Blockers) != 2*len(best.nodes)-p.Remove.Count {
			t.Errorf("%d nodes have a reason to stay", len(p.Blockers))
		}
	})
}

// shapesOf offers a small shape besides, whose cpu is dearer.
func shapesOf(machines []machine) []*plan.Shape {
	text := strings.Replace(machine{cpu: 8, memory: 32}.manifest("dear", ""), "'48'", "'58'", 1)
	for i, m := range machines {
		text += m.manifest(fmt.Sprint("shape", i), "")
	}
	return must(plan.ShapesOf(admit(text, nil)))
}

func checkAddition(t *testing.T, p *plan.Plan, objects []eventlog.Object, bestCost float64) {
	t.Helper()
	t.Log(p.Answer)
	checkEnd(t, p, objects)
	if !p.OK || p.Add.Cost > 1.03*bestCost || *p.Limit.Bound > bestCost {
		t.Errorf("the best costs %v", bestCost)
	}
}

// fullNodes give the cluster its zones, and have no room.
var fullNodes = nodesOf(make([]machine, 3))

func TestAddComesCloseToTheBestPackingOfPendingPods(t *testing.T) {
	onEachPacking(t, func(t *testing.T, settings *config.Config, best perfect) {
		objects := admit(fullNodes+best.workloads, nil)
		p := must(load(t, settings, objects).Add(t.Context(), plan.AddQuery{Shapes: shapesOf(best.offered)}))
		checkAddition(t, p, objects, priceOf(best.nodes))
	})
}

// The cluster has the first three nodes of the best packing, whose room must be used as well as the new nodes'.
func TestAddComesCloseToTheBestPackingOfGivenPods(t *testing.T) {
	onEachPacking(t, func(t *testing.T, settings *config.Config, best perfect) {
		objects := admit(nodesOf(best.nodes[:3]), nil)
		given := admit(best.workloads, objects)
		p := must(load(t, settings, objects).Add(t.Context(), plan.AddQuery{Shapes: shapesOf(best.offered), Objects: given}))
		checkAddition(t, p, given, priceOf(best.nodes[3:]))
	})
}

func familyNamed(name string) family {
	return families[slices.IndexFunc(families, func(f family) bool { return f.name == name })]
}

func TestAddPacksGivenPodsThatHaveNoController(t *testing.T) {
	best := familyNamed("unevenZones").generate(1)
	objects := admit(fullNodes, nil)
	var given []eventlog.Object
	for _, object := range admit(best.workloads, objects) {
		if pod, isPod := object.(*corev1.Pod); isPod {
			pod.OwnerReferences = nil
			pod.GenerateName = ""
			given = append(given, pod)
		}
	}
	p := must(load(t, defaults(), objects).Add(t.Context(), plan.AddQuery{Shapes: shapesOf(best.offered), Objects: given}))
	checkAddition(t, p, given, priceOf(best.nodes))
}
