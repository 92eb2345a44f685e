package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

type candidate = defaultpreemption.Candidate

// search is the weighing of the nodes on which preemption might help.
type search struct {
	best      candidate
	cost      defaultpreemption.Cost // of the best
	all       []candidate            // kept only for the extenders and for a Report
	keepAll   bool
	skips     bool // a node whose floor loses is passed over
	failures  histogram
	noVictims int
	open      unanswered
}

// preempt returns why it found no victims, or "" if it did, or if it ended the attempt otherwise.
func (a *attempt) preempt(curable []*cluster.Node) (failure string) {
	if failure = defaultpreemption.Ineligible(a.Pod, !slices.Contains(curable, a.Pod.Nominated)); failure != "" {
		return failure
	}
	s := &search{keepAll: a.extendersPreempt || a.notes != nil}
	// Which nodes are passed over depends on their order, so none may be that a question could be about.
	s.skips = !s.keepAll && len(a.Pod.Value.Spec.ResourceClaims) == 0
	a.floors.prepare(a)
	planner := defaultpreemption.NewDryRun(a.Cluster, a.Pod)
	for _, node := range curable {
		a.dryRun(s, planner, node)
	}
	a.blockers.addAll(s.failures.verdicts)
	switch {
	case a.ask(&s.open):
		return ""
	case s.best.Node == nil:
		all := len(a.Cluster.Nodes)
		s.failures.add(defaultpreemption.Name, "Preemption is not helpful for scheduling", all-len(curable))
		s.failures.add(defaultpreemption.Name, "No preemption victims found for incoming pod", s.noVictims)
		a.decision.Node = ""
		return s.failures.finish(all)
	case a.extendersPreempt && !a.hearExtenders(s):
		return ""
	}
	if s.best.Node == nil { // the extenders took every candidate away
		return "no candidate node for preemption"
	}
	a.noteCandidates(s)
	a.nominate(&s.best)
	return ""
}

func (a *attempt) dryRun(s *search, planner *defaultpreemption.DryRun, node *cluster.Node) {
	least := a.floors.of(node)
	if !least.hasVictims {
		s.noVictims++
		a.note(node, Preemption{Why: "no lower pod"})
		return
	}
	if s.skips && s.best.Node != nil && s.beats(least.cost, node, a.Cluster.Turns()) {
		return
	}
	cleared := planner.RemoveLower(node)
	if v := a.judge(cleared); v.code != framework.Pass {
		s.open.note(node, v)
		s.failures.count(v)
		a.noteStillFails(node, cleared)
		return
	}
	found := planner.Reprieve(node, func(trial *cluster.Node) bool { return a.judge(trial).code == framework.Pass })
	if len(found.Victims) == 0 { // only an extender objects to the node
		s.noVictims++
		return
	}
	if s.keepAll {
		found.Victims = slices.Clone(found.Victims)
		s.all = append(s.all, found)
	}
	s.offer(&found)
}

// beats is Compare for a floor. Turns orders the nodes as Before does, without reading them.
func (s *search) beats(cost defaultpreemption.Cost, node *cluster.Node, turns []uint64) bool {
	order, _ := s.cost.Compare(cost)
	return order < 0 || order == 0 && turns[s.best.Node.Slot] < turns[node.Slot]
}

func (s *search) offer(found *candidate) {
	if s.best.Node != nil {
		if order, _ := defaultpreemption.Compare(found, &s.best); order >= 0 {
			return
		}
	}
	victims := append(s.best.Victims[:0], found.Victims...)
	s.best, s.best.Victims, s.cost = *found, victims, found.Cost()
}

func (a *attempt) nominate(chosen *candidate) {
	d := a.decision
	d.Action, d.Node, d.Victims = eventlog.ActionPreempt, chosen.Node.Name, refs(chosen.Victims)
	for _, nominee := range chosen.Node.Nominees {
		if nominee.Priority < a.Pod.Priority {
			d.Displaced = append(d.Displaced, nominee.Ref)
		}
	}
}

func refs(pods []*cluster.Pod) []eventlog.Ref {
	list := make([]eventlog.Ref, len(pods))
	for i, pod := range pods {
		list[i] = pod.Ref
	}
	return list
}
