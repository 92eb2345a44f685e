package binder

import (
	"cmp"
	"maps"
	"slices"
)

// Unfinished counts the orders, and the Events and conditions, that a stop should wait for. It leaves out all that
// waits for a volume or a webhook, because no pod of any namespace is scheduled until the next leader takes over.
func (b *Binder) Unfinished() (orders, events int) {
	for _, ofPod := range b.byPod {
		if !b.mayWaitLong(ofPod[0]) {
			orders += len(ofPod)
		}
	}
	events = b.events
	for _, f := range b.flows {
		if f.lane == laneEvents && f.stuck {
			events -= len(f.ready) + len(f.blocked) + f.running
		}
	}
	for _, t := range b.conditions {
		if !b.mayWaitLong(t) {
			events++
		}
	}
	for _, t := range b.groups {
		if !b.mayWaitLong(t) {
			events++
		}
	}
	return orders, events
}

func (b *Binder) mayWaitLong(t *Task) bool {
	switch {
	case t.blocked, t.parked, b.volumeWaits[t.order.Seq] == t:
		return true
	case t.running != nil:
		return t.running.hung
	default:
		// A binding that is not stuck behind hanging requests is over as soon as it is refused.
		return t.flow.stuck && (t.lane != laneBindings || t.flow.hung > 0)
	}
}

// DropUnsent ends the orders that wait behind requests which hang. It is for a stop: the next
// leader could not know that they were never sent, and would keep their room until it could fence them.
func (b *Binder) DropUnsent() {
	flows := slices.SortedFunc(maps.Values(b.flows), func(f, g *flow) int { return cmp.Compare(f.turn, g.turn) })
	for _, f := range flows {
		if f.lane == laneBindings && f.stuck && f.hung > 0 {
			b.dropUnsent(f)
		}
	}
}
