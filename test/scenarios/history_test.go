package scenarios

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// seeds is how many histories a test plays: BERTH_SEEDS, or the usual number, or with -short a tenth of that.
func seeds(t *testing.T, usual uint64) uint64 {
	text := os.Getenv("BERTH_SEEDS")
	if text == "" && testing.Short() {
		return max(1, usual/10)
	}
	if text == "" {
		return usual
	}
	n, err := strconv.ParseUint(text, 10, 64)
	must(t, err)
	return n
}

// seeded names the seed in every failure.
type seeded struct {
	*testing.T
	seed uint64
}

func (s seeded) Fatalf(format string, args ...any) {
	s.T.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
}

// The crowd of 1 makes every wake-up as sparing as it is among thousands of waiting pods.
func TestNoPendingPodFitsOnceAllIsQuiet(t *testing.T) {
	kinds := map[eventlog.Action]int{}
	for seed := range seeds(t, 100) {
		st := seeded{t, seed}
		w, decisions := play(st, seed, scheduler.Options{ExactWakeLimit: int(seed % 2)}, func(w *world) { w.checkNothingFits(st) })
		w.check(st)
		for _, d := range decisions {
			kinds[d.Action]++
		}
	}
	for _, action := range []eventlog.Action{eventlog.ActionBind, eventlog.ActionPreempt, eventlog.ActionReject, eventlog.ActionWithdraw} {
		if kinds[action] == 0 {
			t.Errorf("no history had a decision to %s: %v", action, kinds)
		}
	}
}

func TestCachesAndThreadsChangeNoDecision(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range seeds(t, 150) {
		st := seeded{t, seed}
		runtime.GOMAXPROCS(1)
		plain, want := play(st, seed, scheduler.Options{NoCaches: true}, func(*world) {})
		runtime.GOMAXPROCS(2 + int(seed%7))
		cached, got := play(st, seed, scheduler.Options{}, func(*world) {})
		sameDecisions(st, got, want)
		must(st, plain.recording.Flush(t.Context()))
		must(st, cached.recording.Flush(t.Context()))
		if plain.recording.Position() != cached.recording.Position() {
			st.Fatalf("the logs differ")
		}
	}
}

func sameDecisions(t tester, cached, plain []*eventlog.Decision) {
	for i := range min(len(cached), len(plain)) {
		if describe(cached[i]) != describe(plain[i]) {
			t.Fatalf("decision %d is\n%s\nwith caches, and without\n%s", i, describe(cached[i]), describe(plain[i]))
		}
	}
	if len(cached) != len(plain) {
		t.Fatalf("%d decisions with caches, and %d without", len(cached), len(plain))
	}
}

// play runs one random history. quiet is called whenever no pod is left to try.
func play(t tester, seed uint64, options scheduler.Options, quiet func(*world)) (w *world, decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.plain, g.nodes = g.chance(0.3), 2+g.IntN(7)
	g.gangs = seed%3 == 2
	if g.plain {
		g.nodes *= 4
	}
	settings := g.config()
	w = newWorld(t, settings, options)
	for range g.nodes {
		w.Put(g.node())
	}
	for range 80 {
		for range 1 + g.IntN(3) {
			g.change(w, settings)
		}
		decisions = append(decisions, w.settle(t, g.chance(0.4))...)
		quiet(w)
	}
	w.finish()
	return w, append(decisions, w.settle(t, false)...)
}

func (g *generator) change(w *world, settings *config.Config) {
	if g.gangs && g.chance(0.25) {
		g.changeGangs(w)
		return
	}
	switch n := g.IntN(100); {
	case n < 40:
		pod := g.pod()
		for range pick(g, 1, 1, 1, 4) {
			g.serial++
			pod.Name, pod.UID = fmt.Sprint("p", g.serial), uidOf(g.serial)
			w.Put(pod)
		}
	case n < 53:
		g.remove(w, eventlog.KindPod)
	case n < 65:
		g.editPod(w)
	case n < 75:
		w.Put(g.node())
	case n < 77:
		g.remove(w, eventlog.KindNode)
	case n < 86:
		w.Put(g.other())
	case n < 88:
		g.remove(w, pick(g, eventlog.KindService, eventlog.KindPodDisruptionBudget, eventlog.KindPersistentVolume))
	case n < 98:
		g.conclude(w)
	case !w.Core().InTrial():
		w.restart(settings)
	}
}

func (g *generator) remove(w *world, kind eventlog.Kind) {
	if keys := w.state().Keys(kind); len(keys) > 0 {
		w.Delete(kind, pick(g, keys...))
	}
}

func (g *generator) editPod(w *world) {
	keys := w.state().Keys(eventlog.KindPod)
	if len(keys) == 0 {
		return
	}
	pod := w.state().Pod(pick(g, keys...)).Value.DeepCopy()
	switch g.IntN(8) {
	case 0:
		pod.Labels = g.labels()
	case 1:
		pod.DeletionTimestamp = &metav1.Time{Time: w.Now}
	case 2:
		pod.Status.Phase = corev1.PodSucceeded
	case 3:
		pod.Spec.Containers[0].Resources.Requests = g.requests()
	case 4:
		pod.Spec.SchedulingGates, pod.Spec.Tolerations = nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	case 5, 6:
		g.reportSize(pod)
	default:
		if pod.Spec.NodeName == "" {
			pod.Spec.NodeName = g.nodeName() // by somebody else
		}
	}
	w.Put(pod)
}

// reportSize plays a kubelet that begins, ends or refuses a resize.
func (g *generator) reportSize(pod *corev1.Pod) {
	status := &pod.Status
	*status = corev1.PodStatus{Phase: status.Phase, NominatedNodeName: status.NominatedNodeName}
	if g.chance(0.5) {
		running := &corev1.ResourceRequirements{Requests: g.requests()}
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", AllocatedResources: g.requests(), Resources: running}}
	}
	if g.chance(0.4) {
		status.AllocatedResources = g.requests()
		status.Resources = &corev1.ResourceRequirements{Requests: g.requests()}
	}
	if g.chance(0.2) {
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible}}
	}
}

func (g *generator) conclude(w *world) {
	open := slices.DeleteFunc(w.state().OpenDecisions(), func(o *projector.Open) bool { return o.Result != 0 })
	switch {
	case len(open) == 0:
	case g.chance(0.4):
		w.failOpen(pick(g, open...).Pod.Key)
	default:
		w.CarryOut(pick(g, open...).Seq)
	}
}
