package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func sizedPod(name string, millicores, mebibytes int) *corev1.Pod {
	requests := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(millicores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(mebibytes)<<20, resource.BinarySI),
	}
	return &corev1.Pod{ObjectMeta: meta("default", name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}}
}

func uniformWorld(t tester, nodes int) *world {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	for i := range nodes {
		w.Put(uniformNode(i))
	}
	return w
}

func uniformNode(i int) *corev1.Node {
	node := &corev1.Node{ObjectMeta: meta("", fmt.Sprint("n", i))}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi")}
	completeNode(node)
	return node
}

// A crowd's pods want 9 of a node's 16 cpu, and every node has one such pod already.
var crowds = map[string]func(i int) *corev1.Pod{
	"alike":    func(i int) *corev1.Pod { return sizedPod(fmt.Sprint("big", i), 9000, 1024) },
	"distinct": func(i int) *corev1.Pod { return sizedPod(fmt.Sprint("big", i), 9000, 1024+i) },
}

func crowdedWorld(t tester, nodes, waiting int, big func(int) *corev1.Pod) *world {
	w := uniformWorld(t, nodes)
	for i := range nodes + waiting {
		w.Put(big(i))
	}
	w.Settle(t.Context(), func(*eventlog.Decision) {})
	if got := w.Core().Pending().Unschedulable; got != waiting {
		t.Fatalf("%d pods wait, want %d: %v", got, waiting, w.Err())
	}
	return w
}

// churn replaces one small pod, and returns how many pods were tried up to and including the new one, and in all.
func (w *world) churn(t tester, i int) (ahead, all int) {
	w.Now = w.Now.Add(time.Minute) // past every backoff
	w.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: fmt.Sprint("small", i-1)})
	pod := sizedPod(fmt.Sprint("small", i), 100, 100)
	w.Put(pod)
	for step, ok := w.next(); ok; step, ok = w.next() {
		if all++; step.Pod.Name == pod.Name {
			ahead = all
		}
		if !step.Repeat {
			w.CarryOut(w.Emit(step.Decision))
		}
	}
	must(t, w.Err())
	return ahead, all
}

func TestACrowdThatCannotFitDelaysNobodyAndLogsNothing(t *testing.T) {
	const rounds, eventsOfOnePod = 100, 5
	for name, big := range crowds {
		w := crowdedWorld(t, 50, 10_000, big)
		before := w.state().Seq()
		for i := range rounds {
			if ahead, all := w.churn(t, i); ahead != 1 || all != 1 {
				t.Fatalf("%s: the small pod was number %d of %d tried", name, ahead, all)
			}
		}
		if logged := w.state().Seq() - before; logged > rounds*eventsOfOnePod {
			t.Errorf("%s: %d events for %d pods", name, logged, rounds)
		}
		before = w.state().Seq()
		w.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: "big0"})
		if decisions := w.settle(t, false); len(decisions) != 1 || decisions[0].Pod.Name != "big50" {
			t.Errorf("%s: freed room led to %d decisions and %d events, want the longest waiting pod bound", name, len(decisions), w.state().Seq()-before)
		}
	}
}

func TestCachesStayBoundedWhateverThePods(t *testing.T) {
	const pods = 12_000
	w, sizes := uniformWorld(t, 300), []int{}
	for i := range pods {
		pod := sizedPod(fmt.Sprint("p", i), 1+i, 1)
		pod.Labels = map[string]string{"job": pod.Name}
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: fmt.Sprint("n", i%300)}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		}}
		w.Put(pod)
		w.settle(t, false)
		w.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: pod.Name})
		sizes = append(sizes, w.Core().Cached())
	}
	// Every pod adds at least three entries, so without bounds there would be 36,000.
	if last := sizes[pods-1]; last == 0 || slices.Max(sizes) > 15_000 {
		t.Errorf("the caches reached %d entries, and ended with %d", slices.Max(sizes), last)
	}
}

// BenchmarkChurnBesideACrowd times a pod's deletion and its successor's binding while 10,000 pods wait.
func BenchmarkChurnBesideACrowd(b *testing.B) {
	for name, big := range crowds {
		b.Run(name, func(b *testing.B) {
			w, i := crowdedWorld(b, 5000, 10_000, big), 0
			for ; b.Loop(); i++ {
				w.churn(b, i)
			}
		})
	}
}

func TestAnotherSchedulersNominationKeepsNoRoom(t *testing.T) {
	for name, want := range map[string]eventlog.Action{"berth": eventlog.ActionReject, "other": eventlog.ActionBind} {
		w := uniformWorld(t, 1)
		w.Emit(&eventlog.Epoch{Mode: eventlog.ModeLive, Config: w.Core().Config().Encode()})
		w.Emit(&eventlog.Synced{})
		nominee, pod := sizedPod("nominee", 16_000, 1), sizedPod("p", 1000, 1)
		nominee.Spec.SchedulerName, nominee.Status.NominatedNodeName, pod.Spec.SchedulerName = name, "n0", "berth"
		w.Put(pod)
		w.Put(nominee)
		if got := w.settle(t, false)[0]; got.Action != want {
			t.Errorf("beside a nominee of %q: %s", name, describe(got))
		}
	}
}
