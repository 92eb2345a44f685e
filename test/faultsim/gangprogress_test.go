package faultsim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// In the storm a gang may rightly lose its room, to a preemptor or with a node. In these obstacles the
// room stays, and other pods only want it. So the gang must end whole, or with no member bound.

func (w *world) gangObstacle() func() {
	plays := []func(){w.crashBetweenBindings, w.loseTheNodeInACrash, w.refuseOneMember, w.loseAMemberAtTheBarrier, w.parkMoreThanTheWindow}
	return plays[w.IntN(len(plays))]
}

// slotGang gives the spare node a slot for each member. The last member may need a volume.
func (w *world) slotGang(size int, withVolume bool) *gang {
	s := w.server
	edit(s, find[*corev1.Node](s, spareNode), func(node *corev1.Node) {
		node.Status.Allocatable[slot] = *resource.NewQuantity(int64(size), resource.DecimalSI)
	})
	g := w.newGang("team", size, 0)
	w.createGroup(g)
	for i := range size {
		p := slotPod(g.memberName(i), 0)
		if withVolume && i == size-1 {
			s.create(volumeClaim(p.Name, "made"))
			useVolume(p)
		}
		g.enrol(p)
		s.create(p)
	}
	return g
}

func (w *world) expectWhole(g *gang, within time.Duration) {
	for i := range g.minimum {
		w.expectBound(g.memberName(i), within)
	}
}

func (w *world) sendRival(priority int32) {
	rival := slotPod("rival", priority)
	rival.Spec.PreemptionPolicy = new(corev1.PreemptNever)
	w.server.create(rival)
}

// crashAtFirstBinding runs meanwhile before the next leader has begun.
func (w *world) crashAtFirstBinding(g *gang, meanwhile func()) {
	w.onBinding = func(pod *corev1.Pod) {
		if w.gangNamed(pod.Name) != g {
			return
		}
		w.onBinding = nil
		w.after(0, func() {
			w.leader().die("crashes")
			meanwhile()
		})
	}
}

func (w *world) crashBetweenBindings() {
	g := w.slotGang(w.crowdSize(), w.IntN(2) == 0)
	w.crashAtFirstBinding(g, func() { w.sendRival(100) })
	w.expectWhole(g, 3*promptly)
}

// loseTheNodeInACrash leaves the unbound members only another node, all of which a more important pod wants.
func (w *world) loseTheNodeInACrash() {
	s := w.server
	g := w.slotGang(w.crowdSize(), false)
	w.crashAtFirstBinding(g, func() {
		edit(s, find[*corev1.Node](s, spareNode), func(node *corev1.Node) { node.Spec.Unschedulable = true })
		slots := *resource.NewQuantity(int64(g.minimum), resource.DecimalSI)
		relief := node("relief", 0)
		relief.Status.Allocatable[slot] = slots
		s.create(relief)
		s.create(gpus(relief.Name, 1))
		rival := slotPod("rival", 100)
		rival.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		rival.Spec.Containers[0].Resources.Requests[slot] = slots
		s.create(rival)
	})
	w.expectWhole(g, 4*promptly)
}

func (w *world) refuseOneMember() {
	g := w.slotGang(3, false)
	w.refusedPod = g.memberName(w.IntN(3))
	w.after(500*time.Millisecond, func() { w.sendRival(0) })
	w.after(2*time.Second, func() { w.refusedPod = "" })
	w.expectWhole(g, obstacleTime/2)
}

func (w *world) loseAMemberAtTheBarrier() {
	s := w.server
	s.provisionerIsSlow = true
	g := w.slotGang(3, true)
	w.after(time.Second, func() { w.sendRival(0) })
	w.after(2*time.Second, func() {
		if w.IntN(2) == 0 {
			w.leader().die("crashes")
		}
		s.deletePod(find[*corev1.Pod](s, g.memberName(w.IntN(3))))
		w.expectBound("rival", 2*promptly)
	})
	w.after(6*time.Second, w.speedUpProvisioner)
	w.after(8*time.Second, func() {
		if bound, _ := w.membersOf(g); len(bound) > 0 {
			w.finds("bound too soon: %s, though its gang lost a member", bound[0].UID)
		}
	})
}

func (w *world) parkMoreThanTheWindow() {
	w.server.provisionerIsSlow = true
	g := w.slotGang(w.crowdSize(), true)
	w.sendBystanders(20*time.Millisecond, time.Second)
	w.after(3*time.Second, w.speedUpProvisioner)
	w.expectWhole(g, 3*time.Second+2*promptly)
}
