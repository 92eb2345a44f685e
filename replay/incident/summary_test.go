package incident

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/replay/filter"
)

func expectLines(t *testing.T, lines []Line, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, texts(lines)); diff != "" {
		t.Error(diff)
	}
}

func TestAnyHistoryFitsTheScreen(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var tl timeline
		var at occurrence
		total := rapid.IntRange(0, 200).Draw(r, "occurrences")
		for range total {
			at.Seq++
			at.Time = at.Time.Add(rapid.SampledFrom([]time.Duration{0, time.Minute, time.Hour, 100 * time.Hour}).Draw(r, "silence"))
			at.workload.Name = strconv.Itoa(rapid.IntRange(0, 6).Draw(r, "workload"))
			tl.add(rapid.SampledFrom([]Topic{TopicNodesLost, TopicRejected, TopicRollout}).Draw(r, "topic"), strconv.Itoa(rapid.IntRange(0, 3).Draw(r, "key")), at)
		}
		limit := rapid.IntRange(2, 20).Draw(r, "limit")
		kept, omitted := tl.fit(limit)
		if lines := len(kept) + min(len(omitted), 1); lines > limit || len(omitted) > 0 && len(tl.threads) <= limit {
			r.Fatalf("%d threads became %d lines and %d omitted ones", len(tl.threads), lines, len(omitted))
		}
		for _, d := range slices.Concat(kept, omitted) {
			total -= len(d.burst)
		}
		if total != 0 {
			r.Fatalf("%d occurrences are in no line", total)
		}
	})
}

func TestAZoneOutageIsAFewLines(t *testing.T) {
	const perZone = 50
	var objects []eventlog.Object
	for i := range perZone {
		for _, zone := range []string{"a", "b", "c"} {
			name := fmt.Sprint(zone, i)
			objects = append(objects, node(name, "2"), pod(fmt.Sprintf("app%d-%s", i%10, name), "1500m", deployed("x"), on(name)))
		}
	}
	h := newHistory(t, &eventlog.Memory{}, objects...)
	h.after(time.Minute, pod("early", "100m"))
	h.after(20 * time.Minute)
	since := h.Now.Add(-5 * time.Minute).Format(time.RFC3339)
	for i := range perZone {
		h.editNode(fmt.Sprint("b", i), ready(corev1.ConditionUnknown))
	}
	h.after(5 * time.Minute)
	for i := range perZone {
		h.editPod(fmt.Sprintf("app%d-b%d", i%10, i), disrupted("DeletionByTaintManager"), terminating)
		h.after(10*time.Second, pod(fmt.Sprintf("app%d-new%d", i%10, i), "1500m", deployed("x")))
	}
	h.after(time.Second, node("a50", "2"))

	summary := h.summarize(Query{Since: since}, ScreenLines)
	const apps = " (shop/app0 5, shop/app1 5, shop/app2 5, 7 more workloads)"
	expectLines(t, summary.Timeline,
		"50 nodes lost in zone b (the whole zone), pool main",
		"50 pods evicted by the taint manager from 50 nodes in zone b"+apps+"; 1 replaced (over 8m10s)",
		"50 pods found no node"+apps+": Insufficient cpu; 1 bound since (over 8m10s)",
		"node a50 added in zone a, pool main",
		"waits: median 8m11s, p99 8m11s of 1 pod, 49 still pending; the 16m before: median 0s, p99 0s of 1 pod")
	expectLines(t, summary.StillWrong,
		"50 nodes down in zone b (the whole zone), pool main",
		"49 pods pending (shop/app1 5, shop/app2 5, shop/app3 5, 7 more workloads): Insufficient cpu",
		"50 pods stuck terminating on nodes that are down or gone"+apps)

	narrowed := h.summarize(Query{Since: since, Pods: filter.Filter{Name: "app3-*"}}, ScreenLines).Timeline[1]
	if narrowed.Count != 5 || !strings.HasPrefix(narrowed.Command, "berth evictions --name 'app3-*' --cause taint-manager --since ") {
		t.Errorf("the filtered line is %+v", narrowed)
	}
}

func TestASummaryShrinksUntilItFits(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{})
	for i := range 40 {
		h.after(time.Hour, node(fmt.Sprint("a", i), "1"))
	}
	for rows, want := range map[int]int{50: 40, 5: 1} {
		fits := func(s *Summary) bool { return len(s.Timeline) <= rows }
		summary, err := Summarize(t.Context(), h.source(), SummaryRequest{Query: Query{Now: h.Now}, Limit: 50, Fits: fits})
		h.check(err)
		if len(summary.Timeline) != want {
			t.Errorf("%d rows got %d lines, want %d", rows, len(summary.Timeline), want)
		}
	}
}

func TestANodeThatJoinsIsNeitherLostNorRecovered(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{})
	joining := node("a1", "1")
	ready(corev1.ConditionFalse)(joining)
	h.after(time.Second, joining)
	h.editNode("a1", ready(corev1.ConditionTrue))
	h.editNode("a1", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "leaving", Value: "1700000000", Effect: "NoSchedule"}}
	})
	expectLines(t, h.summarize(Query{}, 0).Timeline, "node a1 added in zone a, pool main", "node a1 tainted leaving:NoSchedule in zone a, pool main")
}

func TestRolloutsAreFoundWithAndWithoutRevisionNumbers(t *testing.T) {
	for _, numbered := range []bool{true, false} {
		set := func(hash, number string) *appsv1.ReplicaSet {
			s := &appsv1.ReplicaSet{ObjectMeta: meta("web-" + hash)}
			s.Labels = map[string]string{"pod-template-hash": hash}
			s.OwnerReferences = controller(kindDeployment, "web")
			if numbered {
				s.Annotations = map[string]string{trim.RevisionAnnotation: number}
			}
			return s
		}
		replica := func(name, hash string) *corev1.Pod { return pod(name, "1", deployed(hash), on("a1")) }
		h := newHistory(t, &eventlog.Memory{}, node("a1", "8"), set("x", "1"), replica("web-1", "x"), replica("web-2", "x"))
		h.after(time.Minute, set("y", "2"), replica("web-3", "y"), replica("web-4", "x"))
		expectLines(t, h.summarize(Query{}, 0).Timeline, "rollout of shop/web began; 1 of 4 pods new")

		for _, name := range []string{"web-1", "web-2", "web-4"} {
			h.Delete(eventlog.KindPod, key(name))
		}
		h.after(time.Hour, set("x", "3"), replica("web-5", "x"))
		expectLines(t, h.summarize(Query{}, 0).Timeline,
			"rollout of shop/web began; a later one replaced it", "rollout of shop/web began; 1 of 2 pods new")

		refused := set("z", "4")
		refused.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: appsv1.ReplicaSetReplicaFailure, Status: "True", Reason: "FailedCreate"}}
		h.after(time.Hour, refused)
		summary := h.summarize(Query{Since: "1m"}, 0)
		expectLines(t, summary.Timeline, "rollout of shop/web began; 0 of 2 pods new")
		expectLines(t, summary.StillWrong, "shop/web cannot create pods (FailedCreate), as when a quota is used up")
	}
}

func TestANewConfigurationAndAGapAreTold(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a1", "8"))
	first, _ := h.Core().State().Epoch()
	next := *first
	next.Mode = eventlog.ModeLive
	h.Emit(&next)
	h.Emit(&eventlog.Synced{})
	since := strconv.FormatUint(h.Core().State().Seq()+1, 10)
	h.after(time.Second, node("a2", "8"))

	changed := next
	changed.Config = bytes.Replace(next.Config, []byte(`"name":"NodeAffinity","weight":2`), []byte(`"name":"NodeAffinity","weight":7`), 1)
	h.Now = h.Now.Add(time.Minute)
	h.Emit(&changed)
	h.editNode("a1", ready(corev1.ConditionUnknown))
	h.Emit(&eventlog.Synced{})
	expectLines(t, h.summarize(Query{Since: since}, 0).Timeline, "node a2 added in zone a, pool main",
		"configuration changed: NodeAffinity.weight from 2 to 7; up to 60s not recorded", "node a1 lost in zone a, pool main (found after the gap)")
}
