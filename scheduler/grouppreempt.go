package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

func (a *groupAttempt) mayPreempt() bool {
	allowed := a.profile.preempts && a.profile.groups.Preempts && !a.Model.NeverPreempts
	return allowed && !slices.ContainsFunc(a.ready, neverPreempts)
}

// preemptorPriority is the lowest among the ready members, which may differ in a custom group.
func (a *groupAttempt) preemptorPriority() int32 {
	priority := a.priority
	for _, pod := range a.ready {
		priority = min(priority, pod.Priority)
	}
	return priority
}

// preemptible returns the removal of all pods that the group may preempt.
func (a *groupAttempt) preemptible() removal {
	if !a.mayPreempt() {
		return noPod
	}
	priority := a.preemptorPriority()
	own := a.Group
	return func(node *cluster.Node) []*cluster.Pod { return withoutMembers(node.Lower(priority), own) }
}

func withoutMembers(pods []*cluster.Pod, of *projector.Group) []*cluster.Pod {
	isMember := func(pod *cluster.Pod) bool { return pod.Group == of }
	if !slices.ContainsFunc(pods, isMember) {
		return pods
	}
	return slices.DeleteFunc(slices.Clone(pods), isMember)
}

// awaitsVictims reports whether a preempted pod is still on some member's nominated node. Until it is gone, the group takes no more.
func (a *groupAttempt) awaitsVictims() bool {
	return slices.ContainsFunc(a.ready, func(pod *cluster.Pod) bool {
		nominated := pod.Nominated != nil && !pod.Held && pod.Nominated.Object != nil
		return nominated && slices.ContainsFunc(pod.Nominated.Lower(pod.Priority), func(lower *cluster.Pod) bool { return lower.Preempted })
	})
}

// planPreemption returns nil unless the quota fits once the plan's victims are gone. It may end the attempt with a question.
func (a *groupAttempt) planPreemption() *clearingPlan {
	if !a.mayPreempt() || !a.hasMinResources() {
		return nil
	}
	removable := a.preemptible()
	if !slices.ContainsFunc(a.cluster.Nodes, func(node *cluster.Node) bool { return len(removable(node)) > 0 }) {
		return nil
	}
	return a.approvedPlan(func(spared map[string]bool) *clearingPlan {
		return a.planClearing(func() *defaultpreemption.DryRun {
			dryRun := defaultpreemption.NewDryRun(a.cluster, a.preemptorPriority(), a.refusedVictims())
			dryRun.Removable = sparing(removable, spared)
			return dryRun
		})
	})
}

func (a *groupAttempt) refusedVictims() (refusals defaultpreemption.Refusals) {
	for _, pod := range a.ready {
		refusals = append(refusals, a.core.state.Pod(pod.Key).RefusedVictims...)
	}
	return refusals
}

// preempt nominates every member of the plan. Each one's Decision has the victims that were removed for it.
func (a *groupAttempt) preempt(plan *clearingPlan) {
	if plan.victims == 0 { // the plan's order of members found free room that the search had missed
		a.bind(plan.in, plan.placements)
		return
	}
	message := fmt.Sprintf("%s needs %s. pod group preemption: found a placement for podgroup, preempting %d victims",
		a.name(), countOf(a.Model.Minimum, "pod"), plan.victims)
	header := a.conclude(eventlog.GroupPreempt, eventlog.GroupAwaitsVictims, message)
	header.Domain = plan.in.value
	header.Fit = len(plan.placements)

	refusals := a.refusedVictims()
	planned := map[eventlog.Key]bool{}
	cleared := map[string]bool{}
	for _, p := range plan.placements {
		planned[p.member.Key] = true
		decision := rejectionOf(p.member.Pod, message)
		decision.Node = p.decision.Node
		if len(p.victims) > 0 {
			decision.Action = eventlog.ActionPreempt
			decision.Victims = refs(refusals.RiskiestFirst(p.victims))
			decision.Requeued = requeued(a.cluster, decision.Victims)
		}
		if !cleared[decision.Node] {
			cleared[decision.Node] = true
			decision.Displaced = displacedBy(a.preemptorPriority(), withoutMembers(a.cluster.Node(decision.Node).Nominees, a.Group))
		}
		a.addIfNews(decision)
	}
	for _, pod := range a.ready {
		if !planned[pod.Key] {
			a.addIfNews(rejectionOf(pod, message))
		}
	}
}
