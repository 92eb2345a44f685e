package shadow

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	preemptionPlugin = "DefaultPreemption"
	// fewestCandidates is how many nodes kube-scheduler weighs at least, by default, before it stops looking for more.
	fewestCandidates = 100
)

// victimsOf returns the changes that mark a nomination's victims. kube-scheduler evicts them while it nominates the
// pod, so they may be seen before or after. The record does not name a victim's preemptor, so a victim is put down to
// the nearest nomination to its node.
func (j *judge) victimsOf(nomination *change) (victims []*change) {
	node := nomination.nominates()
	var marks, nominations []*change
	for _, c := range j.changes {
		switch {
		case c.id.kind != eventlog.KindPod || c.time.Sub(nomination.time).Abs() > longestDelay:
		case c.nominates() == node:
			nominations = append(nominations, c)
		case c.evicts() && c.node() == node:
			marks = append(marks, c)
		}
	}
	for _, mark := range marks {
		claims := func(c *change) bool { return priorityOf(c.after) > priorityOf(mark.before) }
		nearer := func(c *change) bool { return claims(c) && distance(c, mark) < distance(nomination, mark) }
		if claims(nomination) && !slices.ContainsFunc(nominations, nearer) {
			victims = append(victims, mark)
		}
	}
	return victims
}

// mayAwaitDeletions reports whether a nomination may be a preemption whose victims are all terminating already.
func (j *judge) mayAwaitDeletions(nomination *change) bool {
	if !unschedulable(podIn(nomination.after)) {
		return false
	}
	node := nomination.nominates()
	for pod := range j.world.state.Pods() {
		if pod.Terminating() && pod.Node() == node && priorityOf(pod.Object) < priorityOf(nomination.after) {
			return true
		}
	}
	return false
}

func distance(a, b *change) uint64 { return max(a.seq, b.seq) - min(a.seq, b.seq) }

func (j *judge) judgePreemption(ctx context.Context, s *subject, node string, victims []*change) error {
	var priorities []int32
	for _, victim := range victims {
		priorities = append(priorities, priorityOf(victim.before))
		if victim.seq < s.Seq {
			s.base[victim.id] = victim.before
		}
	}
	slices.Sort(priorities)
	sameVictims := func(a *scheduler.Assessment) bool { return j.mayEvict(a.Preemption, priorities) }
	agrees := func(a *scheduler.Assessment) bool { return sameVictims(a) && a.Preemption.Cheapest }
	sampled := func(a *scheduler.Assessment) bool { return sameVictims(a) && a.Candidates > fewestCandidates }

	a, err := s.assess(ctx, s.base, node)
	if err != nil {
		return err
	}
	j.summary.Preemptions.Seen++
	if agrees(a) {
		return nil
	}
	d := s.disagreement(KindPreemption, node)
	d.Chosen = a.Decision.Node
	d.Reason = fmt.Sprintf("it evicted %d pod(s); %s", len(victims), inWords(a.Decision))
	j.summary.Preemptions.Rest = append(j.summary.Preemptions.Rest, d)
	switch {
	case sampled(a):
		d.Cause = CauseSampling
		return nil
	case a.Extended:
		d.Cause = CauseUnknown
		d.Reason = extendersNotCalled
		return nil
	}
	plugin := preemptionPlugin
	if a.Decision.Action == eventlog.ActionBind {
		plugin = "" // one of its filters rejected a node, and the record does not say which
	}
	// Its victims are in doubt while they are still being marked, or if another preemption on the node has some too.
	victimsInDoubt := !s.isSettled(node)
	raced, err := s.inAnyView(ctx, node, func(a *scheduler.Assessment) bool { return agrees(a) || sampled(a) })
	if err == nil && !raced && victimsInDoubt {
		raced, err = s.isCandidateInAnyView(ctx, node)
	}
	d.Cause = CauseRace
	if !raced {
		d.Cause = CauseReal
		d.Plugin = plugin
	}
	return err
}

// mayEvict reports whether the victims that Berth finds on a node, if any, match those of these sorted priorities.
// Equally important pods can be taken in any order, so names are not compared, and numbers only if they are certain.
func (j *judge) mayEvict(p *scheduler.Preemption, priorities []int32) bool {
	if p == nil || len(p.Victims) == 0 {
		return false
	}
	own := j.prioritiesOf(p.Victims)
	if !p.VictimsTie {
		return slices.Equal(own, priorities)
	}
	return len(own) == 0 || len(priorities) == 0 || slices.Max(own) == slices.Max(priorities)
}

// prioritiesOf returns the sorted priorities of the pods. It leaves out those that are on their way out already, since they get no new mark.
func (j *judge) prioritiesOf(victims []eventlog.Ref) (priorities []int32) {
	for _, victim := range victims {
		pod := j.world.state.Pod(victim.Key)
		if !pod.Terminating() && !preempted(pod.Value) {
			priorities = append(priorities, priorityOf(pod.Object))
		}
	}
	slices.Sort(priorities)
	return priorities
}

// isSettled reports whether the log shows which victims on a node are this pod's.
func (s *subject) isSettled(node string) bool {
	shared := slices.ContainsFunc(s.changes, func(c *change) bool {
		return !s.owns(c) && c.time.Sub(s.Time).Abs() <= longestOvertaking && c.nominates() == node
	})
	over := s.state.Time().Sub(s.Time) > watchLag || slices.ContainsFunc(s.later(), func(c *change) bool { return s.owns(c) && c.binds })
	return over && !shared
}

func (s *subject) isCandidateInAnyView(ctx context.Context, node string) (bool, error) {
	accept := func(a *scheduler.Assessment) bool {
		return a.Preemption != nil && len(a.Preemption.Victims) > 0 && (a.Preemption.Cheapest || a.Candidates > fewestCandidates)
	}
	a, err := s.assess(ctx, s.base, node)
	if err != nil || accept(a) {
		return err == nil, err
	}
	return s.inAnyView(ctx, node, accept)
}
