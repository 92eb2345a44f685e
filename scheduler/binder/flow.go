package binder

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/heap"
)

// idleFlowLife is how long the failures of a flow with no work are remembered. It is far above a pod's longest backoff.
const idleFlowLife = 10 * time.Minute

// flowKey names a set of writes that a webhook is likely to treat alike. Keeping them apart means that a webhook on
// one namespace's Events, say, slows neither that namespace's bindings nor anybody else's Events.
type flowKey struct {
	lane      int
	namespace string
	evictions bool // the writes are evictions, and the namespace is that of their victims
}

// flow is the work of one namespace in one lane.
type flow struct {
	flowKey
	ready   heap.Heap[*Task]
	blocked []*Task // the tasks that are ready too, but only for the narrow lane
	running int
	hung    int       // how many of the running tasks hang
	used    time.Time // when a task last finished

	// These are its place in its lane.
	index   int    // in the lane's heap, or -1
	turn    uint64 // renewed whenever it is served, so that namespaces take turns
	counted int    // how much it has added to the lane's count of waiting tasks

	// These are its place in the narrow lane.
	listed        bool
	narrowRunning int
	nextStart     time.Time

	// stuck means that its writes hang or are refused, so that all its tasks are served by the narrow lane.
	stuck     bool
	succeeded time.Time       // when a write was last accepted
	failed    []types.UID     // the first pods that failed since the last success
	refusal   *admissionError // the last refusal since the last success
}

// Before puts the more important pod first, and otherwise the task that was ready first.
func (t *Task) Before(other *Task) bool {
	if t.priority != other.priority {
		return t.priority > other.priority
	}
	return t.ticket < other.ticket
}

// HeapIndex is for the heap of the flow's ready tasks.
func (t *Task) HeapIndex() *int { return &t.index }

// Before serves the most important pod first, and namespaces of equal priority in turn. Events go strictly by age.
func (f *flow) Before(other *flow) bool {
	first, others := f.ready[0], other.ready[0]
	if f.lane == laneEvents || first.priority != others.priority {
		return first.Before(others)
	}
	return f.turn < other.turn
}

func (f *flow) HeapIndex() *int { return &f.index }

func (f *flow) idle() bool { return len(f.ready)+len(f.blocked)+f.running == 0 }

// takeReady returns the first ready task that is still wanted, or nil.
func (f *flow) takeReady() *Task {
	for len(f.ready) > 0 {
		t := f.ready[0]
		f.ready.Remove(t)
		if !t.replaced {
			return t
		}
	}
	return nil
}

func (t *Task) flowKey() flowKey {
	if t.isOrder() && t.order.Action == eventlog.ActionPreempt && t.stage > 0 {
		return flowKey{lane: t.lane, namespace: t.order.Evict[t.stage-1].Namespace, evictions: true}
	}
	return flowKey{lane: t.lane, namespace: t.pod.Namespace}
}

// nextTicket returns a number that is higher than all before it.
func (b *Binder) nextTicket() uint64 {
	b.tickets++
	return b.tickets
}

// enqueue makes a task ready to be started.
func (b *Binder) enqueue(t *Task) {
	t.parked = false
	key := t.flowKey()
	f := b.flows[key]
	if f == nil {
		f = &flow{flowKey: key, index: -1, turn: b.nextTicket()}
		b.flows[key] = f
	}
	t.flow = f
	// A task keeps its first ticket, so that work which has begun is finished before more is begun.
	if t.ticket == 0 {
		t.ticket = b.nextTicket()
	}
	if f.stuck {
		b.leaveWindowForGood(t)
	}
	if t.blocked {
		f.blocked = append(f.blocked, t)
	} else {
		f.ready.Push(t)
	}
	b.updateLanes(f)
}

// updateLanes puts a flow that has changed where it belongs: in its lane, in the narrow lane, in both, or nowhere.
func (b *Binder) updateLanes(f *flow) {
	l := &b.lanes[f.lane]
	waiting := len(f.ready)
	if f.stuck {
		waiting = 0
	}
	l.waiting += waiting - f.counted
	f.counted = waiting
	switch {
	case waiting > 0 && f.index < 0:
		l.flows.Push(f)
	case waiting > 0:
		l.flows.Fix(f)
	case f.index >= 0:
		l.flows.Remove(f)
	}
	needsNarrowLane := len(f.blocked) > 0 || f.stuck && len(f.ready) > 0
	if needsNarrowLane && !f.listed {
		f.listed = true
		b.narrow.flows = append(b.narrow.flows, f)
	}
	nothingToRemember := f.idle() && !f.stuck && len(f.failed) == 0
	if nothingToRemember && b.flows[f.flowKey] == f {
		delete(b.flows, f.flowKey)
	}
}

// sweepFlows forgets the failures of namespaces that have long had no work, and may be gone.
func (b *Binder) sweepFlows(now time.Time) {
	if now.Before(b.nextSweep) {
		return
	}
	b.nextSweep = now.Add(idleFlowLife)
	maps.DeleteFunc(b.flows, func(_ flowKey, f *flow) bool { return f.idle() && now.Sub(f.used) > idleFlowLife })
}
