package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// What each node could cost is kept from one preemptor to the next of its shape, so only runs of them test it.
func TestKeptCostBoundsChangeNoPreemption(t *testing.T) {
	preemptions := 0
	for seed := range seeds(t, 60) {
		st := seeded{t, seed}
		decisions := besiege(st, seed, scheduler.Options{})
		sameDecisions(st, decisions, besiege(st, seed, scheduler.Options{NoCaches: true}))
		for _, d := range decisions {
			if d.Action == eventlog.ActionPreempt {
				preemptions++
			}
		}
	}
	if preemptions == 0 {
		t.Error("no history had a preemption")
	}
}

// besiege sends runs of like preemptors to a full cluster, whose pods meanwhile start, come and go.
func besiege(t tester, seed uint64, options scheduler.Options) (decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), nodes: 16}
	w := newWorld(t, g.config(), options)
	put := func(priority int32, cpus int64, node string) {
		g.serial++
		pod := &corev1.Pod{ObjectMeta: meta("default", fmt.Sprint("p", g.serial)), Spec: corev1.PodSpec{Priority: &priority, NodeName: node}}
		requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI)}
		pod.Spec.Containers = []corev1.Container{{Name: "c", Resources: corev1.ResourceRequirements{Requests: requests}}}
		w.Put(pod)
	}
	for range 8 * g.nodes {
		w.Put(g.node())
		put(g.Int32N(2), 1+g.Int64N(2), g.nodeName())
	}
	priority, cpus := int32(10), int64(2)
	for range 60 {
		switch g.IntN(12) {
		case 0:
			priority, cpus = pick[int32](g, 1, 10), 1+g.Int64N(3)
		case 1:
			w.Put(g.node())
		case 2:
			g.remove(w, pick(g, eventlog.KindPod, eventlog.KindNode))
			g.nodes++
			node := g.node()
			node.ObjectMeta = meta("", fmt.Sprint("n", g.nodes-1))
			w.Put(node)
			put(0, 8, node.Name)
		case 3, 4:
			put(g.Int32N(3)-1, 1+g.Int64N(4), g.nodeName())
		case 5, 6, 7:
			if seed%2 == 0 { // pods that never start tie
				g.startPods(w)
			}
		default:
			put(priority, cpus, "")
		}
		decisions = append(decisions, w.settle(t, false)...)
	}
	return decisions
}

func (g *generator) startPods(w *world) {
	for _, key := range w.state().Keys(eventlog.KindPod) {
		if pod := w.state().Pod(key).Value.DeepCopy(); pod.Spec.NodeName != "" && g.chance(0.7) {
			pod.Status.StartTime = &metav1.Time{Time: w.Now.Add(-time.Duration(g.IntN(100)) * time.Second)}
			w.Put(pod)
		}
	}
}
