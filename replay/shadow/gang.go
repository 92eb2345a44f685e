package shadow

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

func (j *judge) isMember(pod eventlog.Key) bool { return !j.world.Core().GroupOf(pod).IsZero() }

// standsForGang is false for a member unless it is the first of its gang's pending ones. A gang waits or preempts as one, so it is judged once.
func (j *judge) standsForGang(pod eventlog.Key) bool {
	j.world.show(nil)
	if !j.isMember(pod) {
		return true
	}
	for member := range j.world.state.Pod(pod).Group.Members() {
		if member.Name < pod.Name && member.Pending() && !member.Terminating() && len(member.Value.Spec.SchedulingGates) == 0 {
			return false
		}
	}
	return true
}

var gangVerbs = map[eventlog.GroupAction]string{eventlog.GroupBind: "find nodes", eventlog.GroupPreempt: "preempt"}

// movesGang reports whether Berth would bind a member's gang, or preempt for it.
func movesGang(a *scheduler.Assessment) bool {
	return a.Group != nil && gangVerbs[a.Group.Action] != ""
}

// judgeGangPreemption asks only whether Berth would preempt too. The victims are bound to differ, since kube-scheduler
// places a gang without regard to their cost.
func (j *judge) judgeGangPreemption(ctx context.Context, s *subject, node string) error {
	if !j.standsForGang(s.object.Key) {
		return nil
	}
	// The victims on all the gang's nodes may have been marked, or even deleted, before this nomination was seen.
	for _, c := range j.earlier() {
		if c.id.kind == eventlog.KindPod && c.evicts() && s.Time.Sub(c.time) <= longestDelay && priorityOf(c.before) < priorityOf(s.object) {
			s.base[c.id] = c.before
		}
	}
	preempts := func(a *scheduler.Assessment) bool {
		return a.Group != nil && a.Group.Reason == eventlog.GroupAwaitsVictims
	}
	a, err := s.assess(ctx, s.base, "")
	if err != nil {
		return err
	}
	j.summary.Preemptions.Seen++
	if preempts(a) {
		return nil
	}
	d := s.disagreement(KindPreemption, node)
	d.Chosen = a.Decision.Node
	d.Reason = "it preempted for the pod's gang; " + inWords(a.Decision)
	j.summary.Preemptions.Rest = append(j.summary.Preemptions.Rest, d)
	raced, err := s.inAnyView(ctx, "", preempts)
	d.Cause = CauseRace
	if !raced {
		d.Cause = CauseReal
		d.Plugin = preemptionPlugin
	}
	return err
}
