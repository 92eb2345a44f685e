package dynamicresources

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// This file is about the device features that came after Kubernetes 1.34.

func releaseOf(seed uint64) string { return []string{"1.34", "1.36", "1.37"}[seed%3] }

func counters(amount int64) map[string]resourcev1.Counter {
	return map[string]resourcev1.Counter{"memory": {Value: *resource.NewQuantity(amount, resource.DecimalSI)}}
}

// fabric returns a pool whose devices draw on one counter. Device i is on nodes[i], and consumes sizes[i].
func fabric(size int64, nodes []string, sizes ...int64) []eventlog.Object {
	shared, devices := gpus("fabric", "", 0), gpus("fabric", "", len(sizes))
	shared.ObjectMeta = named("fabric-counters")
	shared.Spec.SharedCounters = []resourcev1.CounterSet{{Name: "board", Counters: counters(size)}}
	for _, s := range []*resourcev1.ResourceSlice{shared, devices} {
		s.Spec.NodeName = nil
		s.Spec.PerDeviceNodeSelection = new(true)
		s.Spec.Pool.ResourceSliceCount = 2
	}
	for i := range devices.Spec.Devices {
		device := &devices.Spec.Devices[i]
		device.NodeName = &nodes[i]
		device.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: "board", Counters: counters(sizes[i])}}
	}
	return []eventlog.Object{shared, devices}
}

// link returns a pool of one shared device that all nodes reach. A request takes 2 of it, unless it asks for another amount.
func link(size string) *resourcev1.ResourceSlice {
	s := gpus("link", "", 1)
	s.Spec.NodeName = nil
	s.Spec.AllNodes = new(true)
	policy := &resourcev1.CapacityRequestPolicy{
		Default:    new(resource.MustParse("2")),
		ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: new(resource.MustParse("1")), Step: new(resource.MustParse("1"))},
	}
	s.Spec.Devices[0].AllowMultipleAllocations = new(true)
	s.Spec.Devices[0].Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"speed": {Value: resource.MustParse(size), RequestPolicy: policy}}
	return s
}

func taintRule(selector *resourcev1.DeviceTaintSelector) *resourcev1.DeviceTaintRule {
	taint := resourcev1.DeviceTaint{Key: "repair", Effect: resourcev1.DeviceTaintEffectNoSchedule}
	return &resourcev1.DeviceTaintRule{ObjectMeta: named("repair"), Spec: resourcev1.DeviceTaintRuleSpec{DeviceSelector: selector, Taint: taint}}
}

func randomNewerSupply(w *fixture, random *rand.Rand) {
	w.put(fabric(3+random.Int64N(4), []string{"n0", "n0", "n1", "n2", "n3", "n3"}, 1, 2, 1, 3, 2, 1)...)
	attached := gpus("attached", "", 1+random.IntN(2))
	attached.Spec.NodeName = nil
	attached.Spec.AllNodes = new(true)
	attached.Spec.Devices[0].BindsToNode = new(true)
	attached.Spec.Devices[0].BindingConditions = []string{"Attached"}
	attached.Spec.Devices[0].BindingFailureConditions = []string{"Failed"}
	w.put(attached, link(fmt.Sprint(3+random.IntN(8))))
	selectors := []*resourcev1.DeviceTaintSelector{nil, {Pool: new("anywhere")}, {Device: new("gpu-1")}, {Driver: new("other")}}
	w.put(taintRule(selectors[random.IntN(len(selectors))]))
}

func addNewerDemands(request *resourcev1.ExactDeviceRequest, random *rand.Rand) {
	switch random.IntN(5) {
	case 0:
		amount := resource.NewMilliQuantity(500+random.Int64N(3000), resource.DecimalSI)
		request.Count = 1
		request.Capacity = &resourcev1.CapacityRequirements{Requests: capacities{"speed": *amount}}
	case 1:
		request.Tolerations = []resourcev1.DeviceToleration{{Key: "repair", Operator: resourcev1.DeviceTolerationOpExists}}
	}
}

func withRuleTaints(w *fixture, s *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	rule := projector.Find[*resourcev1.DeviceTaintRule](w.cluster.State, eventlog.KindDeviceTaintRule, "", "repair")
	if rule == nil || rule.Spec.DeviceSelector == nil || !w.cluster.Behaviours.DRADeviceTaintRules {
		return s
	}
	s = s.DeepCopy()
	for i := range s.Spec.Devices {
		device, selector := &s.Spec.Devices[i], rule.Spec.DeviceSelector
		wanted := [3]string{ptr.Deref(selector.Driver, driver), ptr.Deref(selector.Pool, s.Spec.Pool.Name), ptr.Deref(selector.Device, device.Name)}
		if wanted == [3]string{driver, s.Spec.Pool.Name, device.Name} {
			device.Taints = append(device.Taints, rule.Spec.Taint)
		}
	}
	return s
}

// allocatedState reads every claim, where the plugin keeps an inventory.
func allocatedState(w *fixture) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for _, key := range w.cluster.State.ResourceClaims() {
		for allocation := range AllocationsOf(w.cluster.State, key) {
			for _, result := range allocation.Devices.Results {
				id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device)
				switch {
				case ptr.Deref(result.AdminAccess, false):
				case result.ShareID == nil:
					state.AllocatedDevices.Insert(id)
				default:
					state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
					state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
				}
			}
		}
	}
	return state
}

func twoBareNodes(t *testing.T) *fixture {
	w := newFixtureOf(t, config.NewestRelease(), 0)
	w.put(&corev1.Node{ObjectMeta: named("a")}, &corev1.Node{ObjectMeta: named("b")})
	return w
}

func TestApprovalLapsesThoughItsDeviceIsFree(t *testing.T) {
	takeOnB := func(w *fixture) { w.take("other", "b", 1) }
	for name, c := range map[string]struct {
		supply []eventlog.Object
		change func(*fixture)
	}{
		"another node draws on the counter": {supply: fabric(3, []string{"a", "b"}, 2, 2), change: takeOnB},
		"another share is given":            {supply: []eventlog.Object{link("3")}, change: takeOnB},
		"a rule taints the device": {
			supply: []eventlog.Object{link("3")},
			change: func(w *fixture) { w.put(taintRule(&resourcev1.DeviceTaintSelector{})) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := twoBareNodes(t)
			w.put(c.supply...)
			w.pod("p", exactly("r", 1))
			answer := w.ask("p", nil)
			w.wantCodes("p", answer, pass, pass)
			c.change(w)
			w.wantCodes("p", answer, unanswered, unanswered)
			w.wantCodes("p", w.ask("p", answer), codeNoDevices, codeNoDevices)
		})
	}
}

func TestHeldTwiceAllowsSharesThatFit(t *testing.T) {
	share := func(id, amount string) resourcev1.DeviceRequestAllocationResult {
		return resourcev1.DeviceRequestAllocationResult{
			Pool: "link", Device: "gpu-0", ShareID: new(types.UID(id)), ConsumedCapacity: capacities{"speed": resource.MustParse(amount)},
		}
	}
	type results = []resourcev1.DeviceRequestAllocationResult
	for name, c := range map[string]struct {
		held results
		want int
	}{
		"shares that fit":       {held: results{share("1", "2"), share("2", "1")}},
		"shares that do not":    {held: results{share("1", "2"), share("2", "2")}, want: 1},
		"a share and the whole": {held: results{share("1", "1"), {Pool: "link", Device: "gpu-0"}}, want: 1},
		"partitions that fit":   {held: results{{Pool: "fabric", Device: "gpu-0"}, {Pool: "fabric", Device: "gpu-2"}}},
		"an overdrawn counter":  {held: results{{Pool: "fabric", Device: "gpu-0"}, {Pool: "fabric", Device: "gpu-1"}}, want: 1},
	} {
		w := twoBareNodes(t)
		w.put(append(fabric(3, []string{"a", "b", "b"}, 2, 2, 1), link("3"))...)
		for i, result := range c.held {
			result.Driver = driver
			claim := claimFor(fmt.Sprint("c", i))
			claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{Results: results{result}}}
			w.put(claim)
		}
		if got := HeldTwice(w.cluster); got != c.want {
			t.Errorf("%s: %d are held twice, want %d", name, got, c.want)
		}
	}
}

func TestTimeoutIsAnErrorFrom136(t *testing.T) {
	w := newFixtureOf(t, "1.36", time.Millisecond)
	w.node("hard", 31)
	w.pod("p", exactly("first", 16), exactly("second", 16))
	f := w.filtering("p", w.ask("p", nil)).Filter
	if _, bulk := f.(framework.BulkFilter); bulk {
		t.Error("the filter promises not to abort")
	}
	node := w.cluster.Nodes[0]
	code := f.Check(node)
	if text := f.Explain(node, code).Text; code != framework.Abort || text != "node hard: timed out trying to allocate devices" {
		t.Errorf("the code is %d, for %q", code, text)
	}
}

func TestInitContainersBorrowDevices(t *testing.T) {
	const gpu = "example.com/gpu"
	wants := func(name string, count int64) corev1.Container {
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), gpu: *resource.NewQuantity(count, resource.DecimalSI)}
		return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: requests}}
	}
	sidecar := wants("sidecar", 1)
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	spec := &corev1.PodSpec{
		InitContainers: []corev1.Container{wants("first", 4), sidecar, wants("largest", 5), wants("small", 1)},
		Containers:     []corev1.Container{wants("none", 0), wants("main", 2)},
	}
	claim := extendedResources{{name: gpu, part: requestsFor(spec, gpu, "gpu")}}.claim(1)
	var got []string
	for _, r := range claim.Requests {
		got = append(got, fmt.Sprint(r.Name, " x", r.Count))
	}
	for _, m := range claim.Mappings {
		got = append(got, m.ContainerName+" uses "+m.RequestName)
	}
	want := []string{
		"container-1-request-1 x1", "container-2-request-1 x3", "container-5-request-1 x2",
		"sidecar uses container-1-request-1", "main uses container-5-request-1",
		"first uses container-1-request-1", "first uses container-5-request-1", "first uses container-2-request-1",
		"largest uses container-5-request-1", "largest uses container-2-request-1",
		"small uses container-5-request-1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
