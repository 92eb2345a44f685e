package scenarios

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
)

func inNamespace(namespace string, pod *corev1.Pod) *corev1.Pod {
	pod.ObjectMeta = meta(namespace, pod.Name)
	return pod
}

// attemptsBefore carries decisions out until it is a pod's turn, and returns how many other attempts came first.
func (w *world) attemptsBefore(t *testing.T, pod *corev1.Pod) (attempts int) {
	t.Helper()
	for ; ; attempts++ {
		step, ok := w.next()
		if !ok {
			t.Fatalf("%s was never tried", pod.Name)
		}
		if step.Decision != nil && !step.Repeat {
			w.CarryOut(w.Emit(step.Decision))
		}
		if step.Pod.Name == pod.Name {
			return attempts
		}
	}
}

func TestABacklogOfOneNamespaceKeepsNoOtherWaiting(t *testing.T) {
	w := uniformWorld(t, 20)
	for i := range 1000 {
		w.Put(inNamespace("tenant", sizedPod(fmt.Sprint("p", i), 1, 1)))
	}
	bystander := sizedPod("bystander", 1, 1)
	w.Put(bystander)
	if attempts := w.attemptsBefore(t, bystander); attempts != 64 {
		t.Errorf("%d pods came first, want one turn of 64", attempts)
	}
}

func TestAWakeUpOfManyPodsKeepsNoNewPodWaiting(t *testing.T) {
	const nodes, waiting = 2000, 500
	w := uniformWorld(t, nodes)
	for i := range waiting {
		w.Put(inNamespace(fmt.Sprint("tenant-", i), sizedPod(fmt.Sprint("big", i), 17_000+i, 1)))
	}
	w.settle(t, false)
	// A restart makes every waiting pod active, in as many namespaces as there are pods.
	w.restart(w.Core().Config())
	w.Core().Advance(w.Now)
	newcomer := inNamespace("tenant-0", sizedPod("newcomer", 1, 1))
	w.Put(newcomer)
	if attempts := w.attemptsBefore(t, newcomer); attempts > waiting/5 {
		t.Errorf("%d of %d retries came before the new pod", attempts, waiting)
	}
}

func TestPodsThatFitNowhereUseNoTurnOfAPausedNamespace(t *testing.T) {
	w := uniformWorld(t, 1)
	for i := range 30 {
		w.Put(sizedPod(fmt.Sprint("big", i), 17_000+i, 1))
	}
	fits := sizedPod("fits", 1, 1)
	w.Put(fits)
	w.Emit(&eventlog.Pause{Namespace: "default"})
	w.Core().Advance(w.Now)
	w.Now = w.Now.Add(w.Core().Config().InitialBackoff)
	if attempts := w.attemptsBefore(t, fits); attempts != 30 {
		t.Errorf("%d pods came first", attempts)
	}
}

func TestPausesAndPodsSetAsideAreStoredAndVerify(t *testing.T) {
	w := uniformWorld(t, 1)
	urgent, plain, odd := inNamespace("paused", sizedPod("urgent", 1, 1)), sizedPod("plain", 1, 1), sizedPod("odd", 1, 1)
	urgent.Spec.Priority = new(int32(5))
	for _, pod := range []*corev1.Pod{urgent, plain, odd} {
		w.Put(pod)
	}
	oddKey := keyOf(eventlog.KindPod, "odd")
	w.Emit(&eventlog.Pause{Namespace: "paused", Webhook: "dead.example.com"})
	w.Emit(&eventlog.SetAside{Pod: w.state().Pod(oddKey).Ref, Reason: "it hung"})

	restored, err := projector.Restore(w.state().Entries())
	must(t, err)
	if restored.Digest() != w.state().Digest() || restored.Paused("paused") == nil || restored.SetAside(oddKey) == nil {
		t.Error("a restored state lacks the pause or the pod that is set aside")
	}

	var order []string
	for _, d := range w.settle(t, false) {
		order = append(order, fmt.Sprint(d.Pod.Name, " ", d.Action, " ", d.Refusal))
	}
	if got := fmt.Sprintf("%q", order); got != `["plain bind " "odd reject setAside" "urgent bind "]` {
		t.Errorf("the decisions are %s", got)
	}
	eventsOf(t, w)
	wantVerified(t, w.log, replay.VerifyOptions{})
}
