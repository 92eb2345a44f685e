package scenarios

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// The cluster also changes between a question and its answer, which a text scenario cannot show.
func TestNoDeviceIsGivenTwiceOrLeftIdle(t *testing.T) {
	allocations, lapsed, created := 0, 0, 0
	histories := seeds(t, 60)
	for seed := range histories {
		st, g := seeded{t, seed}, &generator{Rand: rand.New(rand.NewPCG(seed, 1)), nodes: 3, plain: true}
		settings := g.config()
		w := newWorld(st, settings, scheduler.Options{ExactWakeLimit: int(seed % 2)})
		record := w.Sink
		w.Sink = func(e eventlog.Event) error {
			checkNoDeviceTwice(st, w.state())
			if d, ok := e.Body.(*eventlog.Decision); ok && len(d.Claims) > 0 && len(d.Claims[0].Allocation) > 0 {
				allocations++
				if d.Extended != nil {
					created++
				}
			}
			return record(e)
		}
		w.Put(g.deviceClass())
		for range 60 {
			if g.changeDevices(w); g.chance(0.03) {
				w.restart(settings)
			}
			lapsed += g.answerLate(st, w)
			w.settle(st, g.chance(0.4))
			w.checkNothingFits(st)
		}
		w.finish()
		w.settle(st, false)
		w.check(st)
	}
	if n := int(histories); allocations < 2*n || lapsed < 2*n || created < n/3 {
		t.Errorf("the histories had only %d allocations, %d late answers and %d created claims", allocations, lapsed, created)
	}
}

const (
	servedResource = "example.com/accelerator"
	// Each partition of the board and each share of the link takes 1 of these.
	boardSize, linkSize = 2, 3
)

func checkNoDeviceTwice(t tester, state *projector.State) {
	holders := map[string]eventlog.Key{}
	partitions, shares := 0, 0
	for _, use := range scheduler.DevicesInUse(state) {
		id := use.Device + " " + string(use.Share)
		if other, taken := holders[id]; taken {
			t.Fatalf("after event %d, claims %s and %s both have %s", state.Seq(), other, use.Claim, id)
		}
		holders[id] = use.Claim
		if strings.Contains(use.Device, "/board/") {
			partitions++
		}
		if strings.Contains(use.Device, "/link/") {
			shares++
		}
	}
	if partitions > boardSize || shares > linkSize {
		t.Fatalf("after event %d, %d partitions and %d shares are in use", state.Seq(), partitions, shares)
	}
}

// answerLate lets every waiting pod ask on one state, changes the supply, and only then answers.
func (g *generator) answerLate(t tester, w *world) (answers int) {
	var questions []*scheduler.Question
	for step, ok := w.next(); ok; step, ok = w.next() {
		if step.Question != nil {
			questions = append(questions, step.Question)
		} else if d := step.Decision; d != nil && !step.Repeat {
			if seq := w.Emit(d); d.Action == eventlog.ActionWithdraw {
				w.CarryOut(d.Withdraws)
			} else {
				w.CarryOut(seq)
			}
		}
	}
	if len(questions) > 0 {
		g.changeSupply(w)
	}
	for _, question := range questions {
		w.Answer(t.Context(), question)
	}
	return len(questions)
}

func (g *generator) changeDevices(w *world) {
	switch n := g.IntN(10); {
	case n < 4:
		pod, name := g.pod(), fmt.Sprint("c", g.IntN(8))
		g.serial++
		pod.Namespace, pod.Name, pod.UID = "default", fmt.Sprint("p", g.serial), uidOf(g.serial)
		if g.chance(0.35) {
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{servedResource: *resource.NewQuantity(1+g.Int64N(2), resource.DecimalSI)}
			if g.chance(0.7) {
				w.Put(pod)
				return
			}
		}
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &name}}
		w.Put(pod)
		if w.state().Get(eventlog.KindResourceClaim, eventlog.Key{Namespace: "default", Name: name}) == nil {
			w.Put(g.deviceClaim(name))
		}
	case n < 5:
		g.remove(w, eventlog.KindPod)
	case n < 6:
		g.conclude(w)
	default:
		g.changeSupply(w)
	}
}

func (g *generator) changeSupply(w *world) {
	switch n := g.IntN(16); {
	case n < 3:
		node := g.node()
		if g.chance(0.3) {
			node.Status.Allocatable[servedResource] = resource.MustParse("2")
		}
		w.Put(node)
	case n < 7:
		w.Put(g.deviceSlice())
	case n < 8:
		g.remove(w, eventlog.KindResourceSlice)
	case n < 10:
		g.putBoard(w)
	case n < 11:
		w.Put(sharedLink())
	case n < 12:
		w.Put(g.deviceClass())
	case n < 13:
		taint := resourcev1.DeviceTaint{Key: "repair", Effect: resourcev1.DeviceTaintEffectNoSchedule}
		selector := &resourcev1.DeviceTaintSelector{Pool: new(pick(g, "board", "link", g.nodeName()))}
		w.Put(&resourcev1.DeviceTaintRule{ObjectMeta: meta("", "repair"), Spec: resourcev1.DeviceTaintRuleSpec{DeviceSelector: selector, Taint: taint}})
	case n < 14:
		g.remove(w, eventlog.KindDeviceTaintRule)
	default:
		// A claim with a holder stays: CarryOut would give its devices to the next claim of that name.
		if keys := w.state().Keys(eventlog.KindResourceClaim); len(keys) > 0 {
			if key := pick(g, keys...); len(w.state().Holders(eventlog.KindResourceClaim, key)) == 0 {
				w.Delete(eventlog.KindResourceClaim, key)
			}
		}
	}
}

func (g *generator) deviceClaim(name string) *resourcev1.ResourceClaim {
	request := &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1 + g.Int64N(2)}
	if g.chance(0.2) {
		request.AllocationMode, request.Count = resourcev1.DeviceAllocationModeAll, 0
	}
	claim := &resourcev1.ResourceClaim{ObjectMeta: meta("default", name)}
	claim.UID, claim.Spec.Devices.Requests = "claim-"+uidOf(g.serial), []resourcev1.DeviceRequest{{Name: "gpu", Exactly: request}}
	return claim
}

func (g *generator) deviceSlice() *resourcev1.ResourceSlice {
	name := g.nodeName()
	spec := resourcev1.ResourceSliceSpec{Driver: "gpu.example.com", NodeName: new(name)}
	if g.chance(0.25) {
		name, spec.NodeName, spec.NodeSelector = "network", nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{g.diskTerm()}}
	}
	spec.Pool = resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1}
	for i := range g.IntN(4) {
		spec.Devices = append(spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return &resourcev1.ResourceSlice{ObjectMeta: meta("", name), Spec: spec}
}

func (g *generator) deviceClass() *resourcev1.DeviceClass {
	class := &resourcev1.DeviceClass{ObjectMeta: meta("", "gpu")}
	if g.chance(0.8) {
		class.Spec.ExtendedResourceName = new(servedResource)
	}
	return class
}

// putBoard publishes four partitions, on any nodes, of which only boardSize can be in use at once.
func (g *generator) putBoard(w *world) {
	counters := func(n int64) map[string]resourcev1.Counter {
		return map[string]resourcev1.Counter{"units": {Value: *resource.NewQuantity(n, resource.DecimalSI)}}
	}
	spec := resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", PerDeviceNodeSelection: new(true), Pool: resourcev1.ResourcePool{Name: "board", ResourceSliceCount: 2},
	}
	shared := &resourcev1.ResourceSlice{ObjectMeta: meta("", "board-counters"), Spec: spec}
	shared.Spec.SharedCounters = []resourcev1.CounterSet{{Name: "board", Counters: counters(boardSize)}}
	for i := range 4 {
		consumes := []resourcev1.DeviceCounterConsumption{{CounterSet: "board", Counters: counters(1)}}
		spec.Devices = append(spec.Devices, resourcev1.Device{Name: fmt.Sprint("part-", i), NodeName: new(g.nodeName()), ConsumesCounters: consumes})
	}
	w.Put(shared)
	w.Put(&resourcev1.ResourceSlice{ObjectMeta: meta("", "board"), Spec: spec})
}

func sharedLink() *resourcev1.ResourceSlice {
	speed := resourcev1.DeviceCapacity{
		Value:         *resource.NewQuantity(linkSize, resource.DecimalSI),
		RequestPolicy: &resourcev1.CapacityRequestPolicy{Default: new(resource.MustParse("1"))},
	}
	device := resourcev1.Device{Name: "link", AllowMultipleAllocations: new(true), Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"speed": speed}}
	return &resourcev1.ResourceSlice{ObjectMeta: meta("", "link"), Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", AllNodes: new(true), Pool: resourcev1.ResourcePool{Name: "link", ResourceSliceCount: 1}, Devices: []resourcev1.Device{device},
	}}
}
