package faultsim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// After the storm each run sets up one obstacle, and checks the invariant of progress beside it:
// a pod whose own writes are accepted, and that fits, is bound within a bounded time and number of steps.

const (
	// By obstacleStart every writer that was paused in the storm has resumed, and every late request has landed.
	obstacleStart = storm + 20*time.Second
	obstacleTime  = 20 * time.Second

	promptly = 1500 * time.Millisecond
	// stepsPerSecond bounds what the writer does meanwhile for everybody, so that it cannot spin its way to the deadline.
	stepsPerSecond = 2000

	// slot is a resource of which only the spare node has any, and it has one. The storm's pods need CPU, of which it has none.
	slot      corev1.ResourceName = "example.com/slot"
	spareNode string              = "spare"
)

// planObstacle picks the obstacle by the seed, so that a few seeds in a row have one of each.
func (w *world) planObstacle() {
	var play func()
	switch w.seed % 7 {
	case 0:
		w.webhook, play = webhook{manner: isDead, writes: w.someWrites()}, w.crowdBehindWebhook
	case 1:
		w.webhook, play = webhook{manner: denies, writes: w.someWrites()}, w.crowdBehindWebhook
	case 2:
		w.webhook, play = webhook{manner: hangs, writes: w.someWrites()}, w.crowdBehindWebhook
	case 3:
		w.webhook, play = webhook{manner: []manner{annotates, relabels}[w.IntN(2)], writes: []string{bindings}}, w.podsThatAWebhookEdits
	case 4:
		play = w.crowdOnOneClaim
	case 5:
		play = w.editWhileWaitingForAVolume
	default:
		play = []func(){w.deleteWhileWaitingForAVolume, w.preemptWhileWaitingForAVolume, w.preemptWhereNoFenceLands}[w.IntN(3)]
	}
	if w.withGangs && w.seed%7 >= 4 {
		play = w.gangObstacle()
	}
	if w.webhook.manner != "" && w.IntN(2) == 0 {
		w.after(w.within(storm), func() { w.webhook.active = true })
	}
	w.after(obstacleStart, func() {
		spare := node(spareNode, 0)
		spare.Status.Allocatable[slot] = resource.MustParse("1")
		w.server.create(spare)
		w.server.create(gpus(spareNode, 1))
		w.webhook.active = true
		w.after(100*time.Millisecond, play)
	})
	w.after(obstacleStart+obstacleTime, w.removeObstacle)
}

func (w *world) someWrites() []string {
	choices := [][]string{
		{bindings, statusWrites},
		{bindings, statusWrites, deletions, events, volumeClaims, deviceClaims, deviceStatuses},
		{bindings},
		{statusWrites, events},
		{deletions},
		{volumeClaims, deviceClaims, deviceStatuses},
	}
	return choices[w.IntN(len(choices))]
}

// removeObstacle also deletes the pods that wait for the one slot. The checks at the end require all others to be bound.
func (w *world) removeObstacle() {
	w.webhook.active = false
	for _, pod := range all[*corev1.Pod](w.server) {
		if needsSlot(pod) {
			w.server.remove(pod)
		}
	}
}

func slotPod(name string, priority int32) *corev1.Pod {
	p := pod(name, 0, priority)
	p.Spec.Containers[0].Resources.Requests[slot] = resource.MustParse("1")
	return p
}

func needsSlot(pod *corev1.Pod) bool {
	_, needs := pod.Spec.Containers[0].Resources.Requests[slot]
	return needs
}

// expectBound is the invariant.
func (w *world) expectBound(name string, within time.Duration) {
	stepsBefore := w.steps
	w.tally["pods that had to make progress"]++
	var look func(left time.Duration)
	look = func(left time.Duration) {
		const interval = 100 * time.Millisecond
		pod, steps := find[*corev1.Pod](w.server, name), w.steps-stepsBefore
		switch {
		case pod != nil && pod.Spec.NodeName != "":
		case left <= 0 || steps > int(within.Seconds()*stepsPerSecond):
			w.finds("held up: %s is not bound after %s and %d steps, beside a webhook that %q on %q", name, within-left, steps, w.webhook.manner, w.webhook.writes)
		default:
			w.after(interval, func() { look(left - interval) })
		}
	}
	look(within)
}

func (w *world) sendBystanders(at ...time.Duration) {
	for i, delay := range at {
		w.after(delay, func() {
			name := fmt.Sprint("bystander", i)
			w.server.create(pod(name, 0, 0))
			w.expectBound(name, promptly)
		})
	}
}

// crowdSize is more than the binder's window holds.
func (w *world) crowdSize() int { return w.window() + 6 }

func (w *world) crowdBehindWebhook() {
	s, writes := w.server, w.webhook.writes
	holder := slotPod(guarded+"-holder", 0)
	s.create(holder)
	s.create(deviceClaim(guarded + "-crowd"))
	// The crowd is more important than the bystanders, so the queue's turns do not help them.
	size, priority := w.crowdSize(), int32(100)
	if w.webhook.manner == hangs {
		size = max(size, 40) // too many to get past by waiting for each windowful to hang
	}
	for i := range size {
		p := pod(fmt.Sprint(guarded, "-crowd", i), 0, priority)
		switch {
		case slices.Contains(writes, volumeClaims) && i%2 == 0:
			s.create(volumeClaim(p.Name, "made"))
			useVolume(p)
		case slices.Contains(writes, deviceClaims):
			useSpareDevice(p, guarded+"-crowd")
		case !slices.Contains(writes, bindings) && i%2 == 0:
			p = pod(p.Name, 100, 0) // it fits nowhere, and is told so
		}
		s.create(p)
	}
	w.sendBystanders(20*time.Millisecond, time.Second, 6*time.Second, 12*time.Second)
	restarts := w.IntN(2) == 0
	if restarts {
		w.after(w.within(100*time.Millisecond<<w.IntN(7)), func() { w.leader().die("crashes") })
	}
	if !slices.Contains(writes, bindings) {
		return
	}
	w.after(obstacleTime-time.Second, func() {
		if pause := w.leader().state.Paused(guarded); pause == nil || pause.Webhook != webhookName {
			w.finds("not named: the namespace of a webhook that %s has no pause that names it", w.webhook.manner)
		}
	})
	// An inherited decision rightly keeps its room until a fence lands.
	if !restarts {
		w.after(500*time.Millisecond, w.takeTheHoldersRoom)
	}
}

func (w *world) takeTheHoldersRoom() {
	within := promptly
	if w.webhook.manner == hangs {
		within += 2 * webhookTimeout // the holder may have been waiting behind other requests that hang
	}
	w.server.create(slotPod("heir", 0))
	w.expectBound("heir", within)
}

func useSpareDevice(p *corev1.Pod, claim string) {
	p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: spareNode}
	p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim}}
}

func (w *world) podsThatAWebhookEdits() {
	for i := range 3 {
		name := fmt.Sprint(guarded, "-edited", i)
		w.server.create(pod(name, 0, 0))
		w.expectBound(name, promptly)
	}
	w.sendBystanders(20 * time.Millisecond)
}

func (w *world) crowdOnOneClaim() {
	w.server.create(deviceClaim("crowd"))
	size := w.crowdSize()
	for i := range size {
		p := pod(fmt.Sprint("crowd", i), 0, 0)
		useSpareDevice(p, "crowd")
		w.server.create(p)
		w.expectBound(p.Name, obstacleTime/2)
	}
	w.sendBystanders(20*time.Millisecond, 200*time.Millisecond)
	before := w.tally[deviceStatuses]
	w.after(obstacleTime/2, func() {
		// The storm's claims are at rest by now, so these writes are all the crowd's.
		if writes := w.tally[deviceStatuses] - before; writes >= size {
			w.finds("contended: %d pods took %d writes to one claim", size, writes)
		}
	})
}

// waitForAVolume has a pod reserve the slot, and a more important pod that may not preempt wait for it.
func (w *world) waitForAVolume(meanwhile func(waiter *corev1.Pod)) {
	s := w.server
	waiter, rival := slotPod(guarded+"-waiter", 0), slotPod("rival", 100)
	useVolume(waiter)
	rival.Spec.PreemptionPolicy = new(corev1.PreemptNever)
	s.create(volumeClaim(waiter.Name, "made"))
	s.create(waiter)
	s.provisionerIsSlow = true
	w.after(time.Second, func() { s.create(rival) })
	w.after(2*time.Second, func() {
		waiter := find[*corev1.Pod](s, waiter.Name)
		if nominated := waiter.Status.NominatedNodeName; (nominated == spareNode) != w.settings.Gates.NominatedNodeNameForExpectation {
			w.finds("wrong nomination: %s waits for its volume, and names %q", waiter.UID, nominated)
		}
		meanwhile(waiter)
	})
	w.after(5*time.Second, w.speedUpProvisioner)
}

func (w *world) speedUpProvisioner() {
	w.server.provisionerIsSlow = false
	w.server.runControllers()
}

func (w *world) editWhileWaitingForAVolume() {
	w.waitForAVolume(func(waiter *corev1.Pod) {
		w.annotate(waiter)
		w.expectBound(waiter.Name, 3*time.Second+promptly)
	})
}

func (w *world) deleteWhileWaitingForAVolume() {
	w.waitForAVolume(func(waiter *corev1.Pod) {
		// A finalizer keeps it until the obstacle is removed.
		edit(w.server, waiter, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(w.clock()).Rfc3339Copy()) })
		w.expectBound("rival", promptly)
	})
}

func (w *world) preemptWhileWaitingForAVolume() {
	w.waitForAVolume(func(waiter *corev1.Pod) {
		w.server.create(slotPod("urgent", 200))
		w.expectBound("urgent", promptly)
		if w.IntN(2) == 0 {
			w.after(w.within(60*time.Millisecond), func() { w.leader().die("crashes") })
		}
		w.after(promptly, func() {
			if spared := find[*corev1.Pod](w.server, waiter.Name) != nil; spared != w.requeuesVictims() {
				w.finds("wrong preemption: that %s still exists is %t", waiter.UID, spared)
			}
		})
	})
}

// preemptWhereNoFenceLands has a new leader inherit the victim's binding, which it cannot withdraw past a webhook.
func (w *world) preemptWhereNoFenceLands() {
	w.waitForAVolume(func(*corev1.Pod) {
		w.webhook = webhook{manner: isDead, writes: []string{statusWrites}, active: true}
		w.leader().die("crashes")
		w.server.create(slotPod("urgent", 200))
		w.expectBound("urgent", 2*promptly)
	})
}
