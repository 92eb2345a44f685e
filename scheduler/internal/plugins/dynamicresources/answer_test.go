package dynamicresources

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

const pass, unanswered = framework.Pass, framework.Unanswered

func TestReplyLapsesWithItsInputs(t *testing.T) {
	// Node a is approved, and node b refused because another claim has its device.
	for name, c := range map[string]struct {
		change func(*fixture)
		a, b   framework.Code
	}{
		"nothing changes":         {func(*fixture) {}, pass, codeNoDevices},
		"the device is taken":     {func(w *fixture) { w.take("other", "a", 1) }, unanswered, codeNoDevices},
		"the device is withdrawn": {func(w *fixture) { w.remove(gpus("a", "a", 1)) }, unanswered, codeNoDevices},
		"its slice is edited":     {func(w *fixture) { w.put(gpus("a", "a", 2)) }, unanswered, codeNoDevices},
		"a device is freed":       {func(w *fixture) { w.remove(claimFor("holder")) }, pass, unanswered},
		"a slice is added":        {func(w *fixture) { w.put(gpus("more", "b", 1)) }, pass, unanswered},
		"the class is edited":     {func(w *fixture) { w.put(&resourcev1.DeviceClass{ObjectMeta: named("gpu")}) }, unanswered, unanswered},
		"the claim is replaced":   {func(w *fixture) { w.put(claimFor("p", exactly("other", 1))) }, unanswered, unanswered},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFixture(t, 0)
			w.node("a", 1)
			w.node("b", 1)
			w.take("holder", "b", 1)
			w.pod("p", exactly("r", 1))
			answer := w.ask("p", nil)
			c.change(w)
			w.wantCodes("p", answer, c.a, c.b)

			// The second answer replaces the first, so it must settle the nodes that were not asked again too.
			f := w.filter("p", w.ask("p", answer))
			for _, node := range w.cluster.Nodes {
				if f.Check(node) == unanswered {
					t.Errorf("node %s is unanswered after a fresh answer", node.Name)
				}
			}
		})
	}
}

func TestLikeNodesShareOneAllocation(t *testing.T) {
	w := newFixture(t, 0)
	for i := range 20 {
		w.node(fmt.Sprint("n", i), 8)
	}
	w.take("holder", "n3", 1)
	w.pod("p", exactly("r", 2))
	if answer := w.ask("p", nil); len(answer.Nodes) != 20 || len(answer.Allocations) != 2 {
		t.Errorf("%d nodes refer to %d allocations, want 20 and 2", len(answer.Nodes), len(answer.Allocations))
	}
}

func TestPoolsAreTriedByName(t *testing.T) {
	for range 20 {
		w := newFixture(t, 0)
		w.node("n", 1)
		w.put(gpus("z", "n", 1), gpus("c", "n", 1), gpus("k", "n", 1))
		w.take("p", "n", 1)
		if taken := allocatedState(w).AllocatedDevices; taken.Len() != 1 || !taken.Has(structured.MakeDeviceID(driver, "c", "gpu-0")) {
			t.Fatalf("in use: %v, want the device of pool c", taken)
		}
	}
}

// The easy node has its result from an earlier question, so no outcome depends on how fast the machine is.
func TestHardNodeTimesOutAlone(t *testing.T) {
	w := newFixture(t, 0)
	w.node("quick", 1)
	w.pod("p", exactly("first", 16), exactly("second", 16))
	w.ask("p", nil)
	w.node("hard", 31) // every 16 of 31 are tried before the search gives up, which takes hours
	w.plugin.allocator.timeout = time.Millisecond
	w.wantCodes("p", w.ask("p", nil), codeNoDevices, codeTimeout)
}

func TestHugeQuantityInASelectorIsAnError(t *testing.T) {
	for expression, refused := range map[string]bool{
		`quantity("1e999999999").isGreaterThan(quantity("1"))`:                                                               true,
		`isQuantity('1.5E-999999999')`:                                                                                       true,
		`.quantity("1\x65999999999").isGreaterThan(quantity("1"))`:                                                           true,
		`["1e"].all(s, quantity(s + "999999999").isGreaterThan(quantity("1")))`:                                              true,
		`isQuantity(isQuantity("1e-" + "999999999") ? "1" : "2")`:                                                            true,
		`isQuantity("` + strings.Repeat("9", 2000) + `")`:                                                                    true,
		`quantity("1e30").isGreaterThan(quantity("80Gi"))`:                                                                   false,
		`["80"].all(s, quantity(s + "Gi").isGreaterThan(quantity("1")) && !isQuantity(s + "\"\\"))`:                          false,
		`cel.bind(a, device.attributes["` + driver + `"], quantity(string(a.?index.orValue(7) - (1 - 2))) == quantity("1"))`: false,
	} {
		for _, inClass := range []bool{false, true} {
			w := newFixture(t, 0)
			w.node("n", 1)
			if inClass {
				w.put(&resourcev1.DeviceClass{ObjectMeta: named("gpu"), Spec: resourcev1.DeviceClassSpec{Selectors: selectors(expression)}})
				w.pod("p", exactly("r", 1))
			} else {
				w.pod("p", exactly("r", 1, expression))
			}
			answer := w.ask("p", nil)
			if strings.Contains(answer.Error, "exponent is too large") != refused || (len(answer.Allocations) == 0) != refused {
				t.Errorf("%.100s gives %d allocations and the error %q", expression, len(answer.Allocations), answer.Error)
			}
			// Explanations run the selectors too.
			s := &slice{ResourceSlice: gpus("n", "n", 1)}
			matches, _ := w.plugin.allocator.match(selectors(expression), nodeDevice{Device: &s.Spec.Devices[0], slice: s})
			if matches == refused {
				t.Errorf("an explanation is wrong about %.100s", expression)
			}
		}
	}
}

// Nodes, slices and claims come and go between the questions.
func TestCachesChangeNoAnswer(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := newFixtureOf(t, releaseOf(seed), 0)
		randomSupply(w, random)
		templates := [][]resourcev1.DeviceRequest{{exactly("r", 1)}, randomRequests(w, random)}
		for i := range 25 {
			pod := fmt.Sprint("p", i)
			w.pod(pod, templates[random.IntN(2)]...)
			uncached := &fixture{TB: t, cluster: cluster.New(w.cluster.State, w.cluster.Behaviours, false), plugin: w.plugin}
			answer := w.ask(pod, nil)
			if diff := cmp.Diff(uncached.ask(pod, nil), answer); diff != "" {
				t.Fatalf("seed %d, pod %s:\n%s", seed, pod, diff)
			}
			node := w.cluster.Nodes[random.IntN(len(w.cluster.Nodes))]
			if w.filter(pod, answer).Check(node) == pass {
				w.bind(pod, node.Name, answer)
			}
			switch random.IntN(10) {
			case 0:
				randomSupply(w, random)
			case 1:
				w.remove(node.Object)
				w.put(&corev1.Node{ObjectMeta: named(node.Name)})
			case 2, 3, 4:
				w.remove(claimFor(pod))
			}
		}
	}
}

func TestCancelledQuestionIsAnError(t *testing.T) {
	w := newFixture(t, 0)
	w.node("n", 1)
	w.pod("p", exactly("r", 1))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := w.filtering("p", w.filter("p", nil).Ask(w.cluster.Nodes, false)(ctx)).Err; err == nil || !strings.Contains(err.Error(), "canceled") {
		t.Errorf("the error is %v, want the cancellation", err)
	}
	w.wantCodes("p", w.ask("p", nil), pass)
}

func TestDamagedAnswerIsAnError(t *testing.T) {
	w := newFixture(t, 0)
	w.node("n", 1)
	w.pod("p", exactly("r", 1))
	for name, damage := range map[string]func(*eventlog.Answer){
		"index": func(a *eventlog.Answer) { a.Nodes[0].Allocation = 1 },
		"bytes": func(a *eventlog.Answer) { a.Allocations[0] = a.Allocations[0][:3] },
	} {
		answer := w.ask("p", nil)
		damage(answer)
		if w.filtering("p", answer).Err == nil {
			t.Errorf("a bad %s is accepted", name)
		}
	}
}

// The plugin narrows the allocator's inputs, remembers its results, and
// rebuilds its results. None of that may show against a run on the whole cluster.
func TestAgreesWithTheAllocatorOnTheWholeCluster(t *testing.T) {
	allocated, shares, partitions := 0, 0, 0
	for seed := range uint64(90) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newFixtureOf(t, releaseOf(seed), 0)
		randomSupply(w, random)
		for i := range 12 {
			pod := fmt.Sprint("p", i)
			w.pod(pod, randomRequests(w, random)...)
			node := w.cluster.Nodes[random.IntN(len(w.cluster.Nodes))]
			want, answer := allocateOnWholeCluster(w, pod, node.Object), w.ask(pod, nil)
			var got []resourcev1.AllocationResult
			if w.filter(pod, answer).Check(node) == pass {
				got = make([]resourcev1.AllocationResult, 1)
				if err := got[0].Unmarshal(w.bind(pod, node.Name, answer).Claims[0].Allocation); err != nil {
					t.Fatal(err)
				}
				allocated++
				for _, result := range got[0].Devices.Results {
					if result.ShareID != nil {
						shares++
					}
					if result.Pool == "fabric" {
						partitions++
					}
				}
			}
			// The allocator draws each share's ID at random.
			anyID := cmp.Comparer(func(a, b *types.UID) bool { return (a == nil) == (b == nil) })
			if diff := cmp.Diff(want, got, anyID); diff != "" {
				t.Fatalf("seed %d, pod %s on %s:\n%s", seed, pod, node.Name, diff)
			}
			if random.IntN(4) == 0 {
				w.remove(claimFor(pod))
			}
		}
	}
	if allocated < 300 || shares < 50 || partitions < 50 {
		t.Errorf("only %d claims were allocated, with %d shares and %d partitions", allocated, shares, partitions)
	}
}

func randomSupply(w *fixture, random *rand.Rand) {
	for i := range 4 {
		node := &corev1.Node{ObjectMeta: named(fmt.Sprint("n", i))}
		node.Labels = map[string]string{"rack": fmt.Sprint(i % 2)}
		w.put(node, gpus(node.Name, node.Name, random.IntN(4)))
	}
	rack, everywhere := gpus("rack", "", random.IntN(4)), gpus("anywhere", "", random.IntN(3))
	everywhere.Spec.NodeName, everywhere.Spec.AllNodes = nil, new(true)
	rack.Spec.NodeName, rack.Spec.NodeSelector = nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
		{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "rack", Operator: corev1.NodeSelectorOpIn, Values: []string{"0"}}}},
	}}
	// One pool spans two nodes, and its halves may be of different generations.
	left, right := gpus("split", "n0", 2), gpus("split", "n1", 4)
	right.ObjectMeta, right.Spec.Devices, right.Spec.Pool.Generation = named("split-right"), right.Spec.Devices[2:], 1+random.Int64N(2)
	left.Spec.Pool.ResourceSliceCount, right.Spec.Pool.ResourceSliceCount = 2, 2
	w.put(rack, everywhere, left, right)
	if w.cluster.Behaviours.DRAPartitionableDevices {
		randomNewerSupply(w, random)
	}
}

func randomRequests(w *fixture, random *rand.Rand) (requests []resourcev1.DeviceRequest) {
	for i := range 1 + random.IntN(2) {
		request := exactly(fmt.Sprint("r", i), 1+random.Int64N(2))
		switch random.IntN(5) {
		case 0:
			request.Exactly.Selectors = selectors(`device.attributes["` + driver + `"].index > 0`)
		case 1:
			request.Exactly.AdminAccess = new(true)
		case 2:
			request.Exactly, request.FirstAvailable = nil, []resourcev1.DeviceSubRequest{
				{Name: "many", DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 4},
				{Name: "one", DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1},
			}
		}
		if request.Exactly != nil && w.cluster.Behaviours.DRAConsumableCapacity {
			addNewerDemands(request.Exactly, random)
		}
		requests = append(requests, request)
	}
	return requests
}

func allocateOnWholeCluster(w *fixture, pod string, node *corev1.Node) []resourcev1.AllocationResult {
	state := w.cluster.State
	var all []*resourcev1.ResourceSlice
	for object := range state.Objects(eventlog.KindResourceSlice) {
		all = append(all, withRuleTaints(w, projector.As[*resourcev1.ResourceSlice](object)))
	}
	class := projector.Find[*resourcev1.DeviceClass](state, eventlog.KindDeviceClass, "", "gpu")
	library, err := structured.NewAllocator(w.Context(), w.plugin.allocator.features, allocatedState(w), classes{class}, all, w.plugin.allocator.expressions())
	if err != nil {
		w.Fatal(err)
	}
	claim := projector.Find[*resourcev1.ResourceClaim](state, eventlog.KindResourceClaim, "", pod)
	results, err := library.Allocate(w.Context(), node, []*resourcev1.ResourceClaim{claim})
	if err != nil {
		w.Fatal(err)
	}
	return results
}

func TestPodWithoutClaimsAllocatesNothing(t *testing.T) {
	w := newFixture(t, 0)
	w.put(&corev1.Pod{ObjectMeta: named("p")})
	in := framework.Input{Cluster: w.cluster, Pod: w.cluster.Pod(eventlog.Key{Name: "p"})}
	if n := testing.AllocsPerRun(10, func() { w.plugin.Gate(in); w.plugin.PreFilter(in) }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

// BenchmarkFill gives out all devices of 500 nodes with 8 each: a question, a check of every node and a decision for each pod.
func BenchmarkFill(b *testing.B) {
	const nodes, pods = 500, 500 * 8
	for b.Loop() {
		w := newFixture(b, 10*time.Second)
		for i := range nodes {
			w.node(fmt.Sprintf("node-%03d", i), 8)
		}
		for i := range pods {
			w.pod(fmt.Sprint("p", i), exactly("r", 1))
		}
		for i := range pods {
			pod := fmt.Sprint("p", i)
			answer := w.ask(pod, nil)
			f := w.filter(pod, answer)
			for _, node := range w.cluster.Nodes {
				f.Check(node)
			}
			w.bind(pod, w.cluster.Nodes[i%nodes].Name, answer)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*pods), "µs/pod")
}
