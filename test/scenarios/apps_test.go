package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestANamespaceWakesOnlyThePodsThatItCanHelp(t *testing.T) {
	w := uniformWorld(t, 2)
	red := map[string]string{"team": "red"}
	for name, namespaces := range map[string]*metav1.LabelSelector{"own": nil, "any": {}, "red": {MatchLabels: red}} {
		pod := sizedPod(name, 100, 100)
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, NamespaceSelector: namespaces, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
		}}}}
		w.Put(pod)
	}
	peer := sizedPod("peer", 100, 100)
	peer.Namespace, peer.Labels = "home", map[string]string{"app": "red"}
	w.Put(peer)
	w.settle(t, false)

	for _, c := range []struct {
		namespace string
		labels    map[string]string
		want      string
	}{
		{namespace: "unrelated", labels: map[string]string{"team": "blue"}, want: "[]"},
		{namespace: "empty", labels: red, want: "[]"},
		{namespace: "home", labels: red, want: "[red]"},
	} {
		w.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace, UID: "uid", Labels: c.labels}})
		w.Now = w.Now.Add(w.Core().Config().MaxBackoff)
		var woken []string
		for step, ok := w.next(); ok; step, ok = w.next() {
			woken = append(woken, step.Pod.Name)
		}
		if fmt.Sprint(woken) != c.want {
			t.Errorf("the namespace %s woke %v, want %s", c.namespace, woken, c.want)
		}
	}
}

// Only an app that is on many nodes has its spread counts kept.
func TestKeptSpreadCountsChangeNoDecision(t *testing.T) {
	for seed := range seeds(t, 6) {
		st := seeded{t, seed}
		sameDecisions(st, growLargeApp(st, seed, scheduler.Options{}), growLargeApp(st, seed, scheduler.Options{NoCaches: true}))
	}
}

func growLargeApp(t tester, seed uint64, options scheduler.Options) (decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), nodes: 110}
	w := newWorld(t, config.Default(config.Catalog{}), options)
	putNode := func(number int) {
		node := uniformNode(number)
		node.Labels[corev1.LabelTopologyZone] = pick(g, "east", "west", "north")
		w.Put(node)
	}
	for number := range g.nodes {
		putNode(number)
	}
	replica := sizedPod("", 1, 1)
	replica.Labels = map[string]string{"app": "a"}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		replica.Spec.TopologySpreadConstraints = append(replica.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 2, TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: replica.Labels},
			WhenUnsatisfiable: pick(g, corev1.DoNotSchedule, corev1.ScheduleAnyway, corev1.ScheduleAnyway),
		})
	}
	for range 700 {
		switch n := g.IntN(100); {
		case n < 8:
			g.remove(w, eventlog.KindPod)
		case n < 20:
			g.editPod(w)
		case n < 21:
			putNode(g.IntN(g.nodes + 2))
		default:
			g.serial++
			replica.Name, replica.UID = fmt.Sprint("p", g.serial), uidOf(g.serial)
			w.Put(replica)
		}
		decisions = append(decisions, w.settle(t, false)...)
	}
	return decisions
}
