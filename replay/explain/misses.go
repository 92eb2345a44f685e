package explain

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// attemptOf rebuilds as much of the decision behind a placement as its wording needs.
func attemptOf(p *simulate.Placement) *Attempt {
	d := &eventlog.Decision{Action: eventlog.ActionReject, Node: cmp.Or(p.Node, p.NominatedNode), Message: p.Message}
	switch {
	case p.Node != "":
		d.Action = eventlog.ActionBind
	case len(p.Victims) > 0:
		d.Action = eventlog.ActionPreempt
	}
	for _, victim := range p.Victims {
		d.Victims = append(d.Victims, eventlog.Ref{Key: eventlog.Key{Name: victim}})
	}
	for _, victim := range p.Requeued {
		d.Requeued = append(d.Requeued, eventlog.Ref{Key: eventlog.Key{Name: victim}})
	}
	return &Attempt{Placement: p, decision: d}
}

// outlook tells what an attempt that never really happened would do. lead is the start of the sentence, up to "would".
func (a *Attempt) outlook(lead string) []string {
	if a.Group != nil && a.decision.Action != eventlog.ActionBind {
		return a.memberOutlook(lead)
	}
	switch d := a.decision; d.Action {
	case eventlog.ActionBind:
		return a.placed(lead + " go to")
	case eventlog.ActionPreempt:
		details := a.shortfall("where it lacks", "where") + journal.RequeuedClause(d)
		return append([]string{sentence("%s preempt %s on %s%s", lead, words.Some(journal.Names(d.Victims), 3), d.Node, details)}, a.passedOver()...)
	case eventlog.ActionError:
		return []string{sentence("%s fail: %s", lead, d.Message)}
	default:
		return append([]string{sentence("%s fit nowhere: %s", lead, rejections(d))}, a.nearestMiss()...)
	}
}

// nearestMiss names the node that comes closest, of those that the pod is meant for if there are any.
func (a *Attempt) nearestMiss() []string {
	if held := a.heldForGangs(); len(held) > 0 {
		return held
	}
	r := Rank(a.Nodes, "")
	if a.Group != nil && len(r.Feasible) > 0 {
		return []string{sentence("This pod would fit on %s; it is other members that do not", r.Feasible[0].Name)}
	}
	// A PreFilter that rejects the pod says the same of every node, and the answer has said it already.
	if len(r.Rejected) == 0 || strings.Contains(a.decision.Message, ": "+r.Rejected[0].Objections()) {
		return nil
	}
	node := r.Rejected[0]
	list := []string{sentence("The nearest miss is %s (%s)", node.Name, node.Objections())}
	if a.Group != nil && a.Group.Fit > 0 {
		list = []string{sentence("With the members that fit in place, the nearest miss is %s (%s)", node.Name, node.Objections())}
	}
	if !node.Meant() && len(r.Rejected) == len(a.Nodes) {
		return append([]string{"No node passes its selector, required affinity and tolerations."}, list...)
	}
	return list
}
