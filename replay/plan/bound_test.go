package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

var randomClusters = flag.Int("clusters", 20, "on how many random clusters to check the bounds")

// oddCluster is a small cluster with all that can mislead a sum of resources, and manifests that change it.
type oddCluster struct {
	*rand.Rand
	objects, manifests []eventlog.Object
	shapes             []*plan.Shape
}

func (c *oddCluster) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c *oddCluster) workload(name string, kind string) string {
	replicas := 1 + c.IntN(5)
	requests := fmt.Sprintf("cpu: %d, memory: %dGi", 1+c.IntN(3), 1+c.IntN(12))
	rules := c.pick("", "", apart(name), spread(name)) + c.pick("", "", important) +
		c.pick("", "", "", "nodeSelector: {pool: red},", "tolerations: [{key: kept, operator: Exists}],")
	return strings.Replace(deployment(name, replicas, requests, rules), "Deployment", kind, 1)
}

func (c *oddCluster) node(name string, cpu int, meta, spec string) string {
	text := strings.Replace(node(name, cpu, meta), "labels: {", "labels: {pool: "+c.pick("red", "blue")+", ", 1)
	return strings.Replace(text, "status:", "spec: {"+spec+"}, status:", 1)
}

func newOddCluster(t *testing.T, seed int) *oddCluster {
	c := &oddCluster{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	price := func() string { return fmt.Sprintf("annotations: {berth/price: '%d'},", 1+c.IntN(4)) }
	text := priorities + c.pick("", daemonSet("logs", "1"))
	for i := range 3 + c.IntN(5) {
		text += c.node(fmt.Sprint(c.pick("a", "b", "c"), i), 4+4*c.IntN(3), c.pick("", price()), c.pick("", "", "", "taints: [{key: kept, effect: NoSchedule}]"))
	}
	kinds := []string{"Deployment", "Deployment", "Deployment", c.pick("Deployment", "StatefulSet")}
	var changes string
	for i, kind := range kinds {
		name := fmt.Sprint("app", i)
		text += c.workload(name, kind)
		changes += c.pick("", "", c.workload(name, kind), c.workload("new"+name, kind))
	}
	c.objects = admit(text, nil)
	placements := must(simulate.Run(t.Context(), slices.Clone(c.objects), defaults(), scheduler.Options{}, nil)).Placements
	for _, object := range c.objects {
		switch object := object.(type) {
		case *corev1.Pod:
			object.Spec.NodeName = placements[eventlog.KeyOf(object).String()]
		case *corev1.Node:
			object.Spec.Unschedulable = c.IntN(5) == 0
		}
	}
	c.manifests = admit(changes+c.pick("", "", daemonSet("logs", "100m"))+deployment("last", 1, "cpu: 1", ""), c.objects)
	shapes := c.node("x", 4, price(), "") + c.node("w", 8, price(), "") + strings.ReplaceAll(c.node("z", 8, price(), ""), "blue", "red")
	for _, name := range []string{"x", "w", "z"} {
		shapes = strings.Replace(shapes, ", topology.kubernetes.io/zone: "+name, "", 1)
	}
	c.shapes = must(plan.ShapesOf(admit(shapes, nil)))
	return c
}

func TestNoPlanBeatsItsBound(t *testing.T) {
	added, removed := 0, 0
	clusters := *randomClusters
	if testing.Short() {
		clusters = 5
	}
	for seed := range clusters {
		c := newOddCluster(t, seed)
		cluster := load(t, defaults(), c.objects)
		survive := c.pick("", "", "zone", "node", "pool")
		add := must(cluster.Add(t.Context(), plan.AddQuery{Shapes: c.shapes, Objects: c.manifests, Survive: survive}))
		if add.Limit.Bound != nil && *add.Limit.Bound > add.Add.Cost {
			t.Errorf("seed %d, to survive %q: %s The bound is %v.", seed, survive, add.Answer, *add.Limit.Bound)
		}
		if add.OK && *add.Limit.Bound > 0 {
			added++
		}

		byCount := c.IntN(2) == 0
		remove := must(cluster.Remove(t.Context(), plan.RemoveQuery{ByCount: byCount}))
		saved := remove.Remove.Cost
		if remove.Limit.Unit == "nodes" {
			saved = float64(remove.Remove.Count)
		}
		if saved > *remove.Limit.Bound {
			t.Errorf("seed %d: %s", seed, remove.Answer)
		}
		if remove.OK {
			removed++
		}

		copied := admit(c.pick("", node("d1", 8, ""))+c.workload("copied", "Deployment"), c.objects)
		room := must(cluster.Headroom(t.Context(), plan.HeadroomQuery{Objects: copied, Preempt: c.IntN(2) == 0}))
		if float64(room.Headroom.Count) > *room.Limit.Bound {
			t.Errorf("seed %d: %s %s", seed, room.Answer, room.Limit.Text)
		}
	}
	if min(added, removed) < clusters/5 {
		t.Errorf("only %d clusters need nodes, and %d can do without some", added, removed)
	}
}

func TestPodsThatShareANodeAgainstTheirRuleDoNotTightenTheBound(t *testing.T) {
	cluster := clusterOf(t, node("a1", 4, ""), node("b1", 4, ""), pod("web-1", "a1", 1, "", apart("web")), pod("web-2", "a1", 1, "", apart("web")))
	p := must(cluster.Remove(t.Context(), plan.RemoveQuery{}))
	if p.Remove.Count != 1 || *p.Limit.Bound != 1 {
		t.Error(p.Answer)
	}
}
