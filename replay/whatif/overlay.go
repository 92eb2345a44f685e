package whatif

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// overlay lays the open loop's decisions over the recorded lives, so that both can be summed up alike.
type overlay struct {
	places          map[eventlog.Ref]place
	victims, spared map[eventlog.Ref]eviction
	// unmade has the nodes on which a pod made room in the record, and would not have.
	unmade map[eventlog.Ref][]string
}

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
	return &overlay{map[eventlog.Ref]place{}, map[eventlog.Ref]eviction{}, map[eventlog.Ref]eviction{}, map[eventlog.Ref][]string{}}
}

func (o *overlay) weigh(e eventlog.Event, recorded, other *eventlog.Decision) {
	by, early := eviction{e.Seq, e.Time, recorded.Pod.String()}, o.places[recorded.Pod].early
	for _, victim := range recorded.Victims {
		o.spared[victim] = by
	}
	if early {
		return
	}
	for _, victim := range other.Victims {
		o.victims[victim] = by
	}
	wasBound := recorded.Action == eventlog.ActionBind
	switch {
	case other.Action != eventlog.ActionBind && wasBound:
		o.places[recorded.Pod] = place{reason: other.Message}
	case other.Action == eventlog.ActionPreempt:
		delete(o.unmade, recorded.Pod)
	case other.Action != eventlog.ActionBind && recorded.Action == eventlog.ActionPreempt:
		o.places[recorded.Pod] = place{reason: other.Message}
		o.unmade[recorded.Pod] = append(o.unmade[recorded.Pod], recorded.Node)
	case other.Action != eventlog.ActionBind, slices.Contains(o.unmade[recorded.Pod], other.Node):
	case wasBound && other.Node == recorded.Node:
		delete(o.places, recorded.Pod)
	default:
		o.places[recorded.Pod] = place{node: other.Node, time: e.Time, early: !wasBound}
	}
}

func (o *overlay) apply(r *run) {
	for pod, p := range o.places {
		l := r.lives[pod]
		ran := l.node != "" // one that was deleted before it had a node is deleted here too
		if l.node, l.bound, l.reason = p.node, p.time, p.reason; p.node == "" && ran {
			l.ended, l.leaving, l.preempted, l.preemptor = time.Time{}, false, 0, ""
		}
	}
	for pod := range o.spared {
		if _, still := o.victims[pod]; !still && r.lives[pod].preempted != 0 {
			l := r.lives[pod]
			l.ended, l.leaving, l.preempted, l.preemptor = time.Time{}, false, 0, ""
		}
	}
	for pod, by := range o.victims {
		if _, recorded := o.spared[pod]; !recorded {
			l := r.lives[pod]
			l.ended, l.preempted, l.preemptor = by.time, by.seq, by.preemptor
		}
	}
}
