package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// The cluster also changes between a question and its answer, which a text scenario cannot show.
func TestNoDeviceIsGivenTwiceOrLeftIdle(t *testing.T) {
	allocations, lapsed := 0, 0
	for seed := range seeds(t, 30) {
		st, g := seeded{t, seed}, &generator{Rand: rand.New(rand.NewPCG(seed, 1)), nodes: 3, plain: true}
		settings := g.config()
		w := newWorld(st, settings, scheduler.Options{ExactWakeLimit: int(seed % 2)})
		record := w.Sink
		w.Sink = func(e eventlog.Event) error {
			checkNoDeviceTwice(st, w.state())
			if d, ok := e.Body.(*eventlog.Decision); ok && len(d.Claims) > 0 && len(d.Claims[0].Allocation) > 0 {
				allocations++
			}
			return record(e)
		}
		w.Put(&resourcev1.DeviceClass{ObjectMeta: meta("", "gpu")})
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
	if allocations < 100 || lapsed < 100 {
		t.Errorf("the histories had only %d allocations and %d late answers", allocations, lapsed)
	}
}

func checkNoDeviceTwice(t tester, state *projector.State) {
	holders := map[string]eventlog.Key{}
	for _, use := range scheduler.DevicesInUse(state) {
		if other, taken := holders[use.Device]; taken {
			t.Fatalf("after event %d, claims %s and %s both have %s", state.Seq(), other, use.Claim, use.Device)
		}
		holders[use.Device] = use.Claim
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
	switch n := g.IntN(10); {
	case n < 3:
		w.Put(g.node())
	case n < 7:
		w.Put(g.deviceSlice())
	case n < 8:
		g.remove(w, eventlog.KindResourceSlice)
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
