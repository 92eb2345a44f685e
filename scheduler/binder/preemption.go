package binder

import (
	"fmt"

	"github.com/berth-scheduler/berth/eventlog"
)

// Preemption is the decision that takes a victim's room.
type Preemption struct {
	Seq       uint64
	Preemptor eventlog.Ref
	Group     GroupRef // set if the preemptor is a gang's member
}

func (o *Order) preemption() Preemption {
	return Preemption{Seq: o.Seq, Preemptor: o.Pod, Group: o.Group}
}

// noun is what kube-scheduler calls the preemptor.
func (p *Preemption) noun() string {
	if p.Group.IsZero() {
		return "pod"
	}
	return "podgroup"
}

// notice is the victim's Event, in kube-scheduler's words. It names a group only to the group's own namespace.
func (p *Preemption) notice(victim eventlog.Ref, profile, node string) Notice {
	n := Notice{eventKind: preempted, pod: victim, seq: p.Seq, profile: profile}
	if p.Group.IsZero() {
		n.related = reference(eventlog.KindPod, p.Preemptor)
		n.text = fmt.Sprintf("Preempted by pod %s on node %s", p.Preemptor.UID, node)
		return n
	}
	if p.Group.Namespace == victim.Namespace {
		n.related = reference(p.Group.Kind, p.Group.ref())
	}
	n.text = fmt.Sprintf("Preempted by podgroup %s on node cluster", p.Group.UID)
	return n
}
