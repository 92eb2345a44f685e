package incident

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/filter"
)

func (h *history) expectEvictions(query Query, want ...string) {
	h.Helper()
	list, err := ListEvictions(h.Context(), h.source(), query, nil)
	h.check(err)
	var got []string
	for _, e := range list.Evictions {
		got = append(got, fmt.Sprintf("%s: %s %v; %s", e.key.Name, e.How(), e.Budgets, e.Sequel()))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.Error(diff)
	}
}

func TestEachVictimIsListedOnceWithItsCause(t *testing.T) {
	objects := []eventlog.Object{node("a1", "64"), node("b1", "64"), pod("drained", "1", on("b1")), pod("forced", "1", on("b1"))}
	names := []string{"api", "tainted", "orphan", "pressed", "refused", "foreign", "custom", "plain", "done", "overdue"}
	for _, name := range names {
		objects = append(objects, pod(name, "1", on("a1")))
	}
	h := newHistory(t, &eventlog.Memory{}, objects...)
	h.editNode("b1", cordon)
	h.editPod("drained", disrupted("EvictionByEvictionAPI"))
	h.editPod("drained", terminating)
	h.Delete(eventlog.KindPod, key("forced"))
	h.editPod("api", disrupted("EvictionByEvictionAPI"))
	h.Delete(eventlog.KindPod, key("api"))
	h.editPod("tainted", disrupted("DeletionByTaintManager"), terminating)
	h.editPod("tainted", disrupted("DeletionByPodGC"), failed(""))
	h.editPod("orphan", disrupted("DeletionByPodGC"), failed(""))
	h.editPod("pressed", disrupted("TerminationByKubelet"), failed("Evicted"))
	h.editPod("refused", failed("OutOfcpu"))
	h.editPod("foreign", disrupted("PreemptionByScheduler"), terminating)
	h.editPod("custom", disrupted("Rebalanced"), terminating)
	h.editPod("plain", terminating)
	h.editPod("done", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	h.editPod("overdue", failed("DeadlineExceeded"))
	for _, name := range names {
		h.Delete(eventlog.KindPod, key(name))
	}
	const rest = " []; none, it has no controller"
	h.expectEvictions(Query{},
		"drained: drained through the Eviction API"+rest, "forced: deleted while its node was cordoned"+rest,
		"api: evicted through the Eviction API"+rest, "tainted: evicted by the taint manager"+rest,
		"orphan: removed by the pod garbage collector"+rest, "pressed: evicted by the kubelet (Evicted)"+rest,
		"refused: evicted by the kubelet (OutOfcpu)"+rest, "foreign: preempted by no decision in this log"+rest,
		"custom: evicted for another cause (Rebalanced)"+rest)
	h.expectEvictions(Query{Node: "b*", Pods: filter.Filter{Name: "d*"}}, "drained: drained through the Eviction API"+rest)
}

func TestAPreemptionSpendsItsBudgetAndEachVictimGetsOneReplacement(t *testing.T) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta("web"), Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1}}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	h := newHistory(t, &eventlog.Memory{}, node("a1", "2"), budget, pod("web-1", "1", deployed("x"), on("a1")), pod("web-2", "1", deployed("x"), on("a1")))
	h.after(time.Second, pod("urgent", "2", func(p *corev1.Pod) { p.Spec.Priority = new(int32(9)) }))
	until := strconv.FormatUint(h.Core().State().Seq(), 10)
	h.after(time.Second, pod("other-1", "8", deployed("x")), pod("web-3", "1", deployed("x")), pod("web-4", "1", deployed("x")))
	h.after(time.Minute, node("a2", "1"))

	list, err := ListEvictions(t.Context(), h.source(), Query{Until: until}, []Cause{CausePreemption})
	h.check(err)
	var got []string
	for _, e := range list.Evictions {
		got = append(got, fmt.Sprint(e.Preemptor, e.Budgets, e.Replacement.Pod, " ", e.Replacement.Node))
	}
	if diff := cmp.Diff([]string{"shop/urgent[{shop/web kept}]shop/web-3 a2", "shop/urgent[{shop/web broken}]shop/web-4 "}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStatefulSetReplacesAPodOnlyByItsNamesake(t *testing.T) {
	member := func(name string) *corev1.Pod { return pod(name, "1", ownedBy(kindStatefulSet)) }
	h := newHistory(t, &eventlog.Memory{}, node("a1", "8"), member("db-0"))
	h.after(0)
	h.editPod("db-0", disrupted("DeletionByTaintManager"), terminating)
	h.after(0, member("db-1"))
	h.expectEvictions(Query{}, "db-0: evicted by the taint manager []; none, the pod is still terminating")
	again := member("db-0")
	again.UID = "again"
	h.after(5*time.Second, again)
	h.expectEvictions(Query{}, "db-0: evicted by the taint manager []; shop/db-0 on a1 after 5s")
}
