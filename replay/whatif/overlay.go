package whatif

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
)

// overlay collects the open loop's decisions. At the end it is laid over the recorded lives, so that
// the same code can sum up both runs.
type overlay struct {
	places          map[eventlog.Ref]place
	victims         map[eventlog.Ref]eviction // those of the new decisions
	recordedVictims sets.Set[eventlog.Ref]
	// notFreed has the nodes on which a pod made room by preemption in the record, and would not have.
	notFreed map[eventlog.Ref][]string
}

// place is where a pod would have gone instead, or why nowhere.
type place struct {
	node, reason string
	time         time.Time
	early        bool // at an attempt that failed in the record, so the later ones would not have been made
}

type eviction struct {
	seq       uint64
	time      time.Time
	preemptor string
}

func newOverlay() *overlay {
	return &overlay{
		places: map[eventlog.Ref]place{}, victims: map[eventlog.Ref]eviction{},
		recordedVictims: sets.New[eventlog.Ref](), notFreed: map[eventlog.Ref][]string{},
	}
}

// add notes what would have followed if the other decision had been made in the place of the recorded one.
func (o *overlay) add(e eventlog.Event, recorded, other *eventlog.Decision) {
	pod := recorded.Pod
	o.recordedVictims.Insert(recorded.Evicted()...)
	if o.places[pod].early {
		return
	}
	for _, victim := range other.Evicted() {
		o.victims[victim] = eviction{seq: e.Seq, time: e.Time, preemptor: pod.String()}
	}
	wasBound := recorded.Action == eventlog.ActionBind
	wouldBind := other.Action == eventlog.ActionBind
	switch {
	case wasBound && !wouldBind:
		o.places[pod] = place{reason: other.Message}
	case other.Action == eventlog.ActionPreempt:
		delete(o.notFreed, pod)
	case !wouldBind && recorded.Action == eventlog.ActionPreempt:
		o.places[pod] = place{reason: other.Message}
		o.notFreed[pod] = append(o.notFreed[pod], recorded.Node)
	case !wouldBind: // it stays pending in both runs
	case slices.Contains(o.notFreed[pod], other.Node): // it fits only thanks to a preemption that it would not have made
	case wasBound && other.Node == recorded.Node:
		delete(o.places, pod)
	default:
		o.places[pod] = place{node: other.Node, time: e.Time, early: !wasBound}
	}
}

func (o *overlay) apply(r *run) {
	for pod, p := range o.places {
		l := r.lives[pod]
		if p.node == "" && l.node != "" { // one that was deleted before it had a node is deleted here too
			l.undoEnd()
		}
		l.node = p.node
		l.bound = p.time
		l.reason = p.reason
	}
	for pod := range o.recordedVictims {
		if _, still := o.victims[pod]; !still && r.lives[pod].preempted != 0 {
			r.lives[pod].undoEnd()
		}
	}
	for pod, by := range o.victims {
		if !o.recordedVictims.Has(pod) {
			l := r.lives[pod]
			l.ended = by.time
			l.preempted = by.seq
			l.preemptor = by.preemptor
		}
	}
}

func (l *life) undoEnd() {
	l.ended = time.Time{}
	l.leaving = false
	l.preempted = 0
	l.preemptor = ""
}
