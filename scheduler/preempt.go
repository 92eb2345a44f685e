package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

type candidate = defaultpreemption.Candidate

// search is the state of one search for the node on which preemption costs least.
type search struct {
	best       candidate              // its Node is nil until one is found
	cost       defaultpreemption.Cost // of the best
	all        []candidate            // every candidate, if keepAll is set
	keepAll    bool                   // the extenders or a Report need them all
	maySkip    bool                   // a node whose lower bound already loses needs no dry run
	failures   histogram              // the nodes that fail even without their pods of lower priority
	noVictims  int                    // the number of nodes on which there is nobody to evict
	unanswered unanswered             // the nodes that wait on a question
	aborted    *dryRunError           // of the node with the lowest name, if a filter failed on any
}

// dryRunError is a filter's error on a node from which the pods of lower priority were removed.
type dryRunError struct {
	node, plugin, cause string
}

// preempt looks for victims on the nodes where evictions might help. It returns why it found none, which may be a filter's error.
// It returns "" if it found some, and also if it ended the attempt with a question or an error.
func (a *attempt) preempt(resolvable []*cluster.Node) (why string, isError bool) {
	nominationHopeless := !slices.Contains(resolvable, a.Pod.Nominated)
	why = defaultpreemption.Ineligible(a.Pod, nominationHopeless)
	if why != "" {
		return why, false
	}
	s := &search{keepAll: a.extendersPreempt || a.notes != nil, unanswered: unanswered{dryRun: true}}
	// Which nodes are skipped depends on the order of their slots. A question about devices
	// lists the nodes that were looked at, so a pod that may cause one must not skip any.
	s.maySkip = !s.keepAll && !a.Cluster.MayNeedDevices(a.Pod)
	a.costBounds.refresh(a)
	dryRun := defaultpreemption.NewDryRun(a.Cluster, a.Pod.Priority, a.refusals())
	for _, node := range resolvable {
		a.selectVictims(s, dryRun, node)
	}
	a.blockers.addAll(s.failures.statuses)
	asked := a.ask(&s.unanswered)
	if asked {
		return "", false
	}
	if s.best.Node == nil && s.aborted != nil {
		a.quotation = Quotation(s.aborted.cause)
		return fmt.Sprintf("running %q filter plugin: %s", s.aborted.plugin, s.aborted.cause), true
	}
	if s.best.Node == nil {
		all := len(a.Cluster.Nodes)
		s.failures.add(defaultpreemption.Name, "Preemption is not helpful for scheduling", all-len(resolvable))
		s.failures.add(defaultpreemption.Name, "No preemption victims found for incoming pod", s.noVictims)
		a.decision.Node = "" // the pod loses its nomination
		return s.failures.finish(all), false
	}
	if a.extendersPreempt {
		proceed := a.applyExtenderVictims(s)
		if !proceed {
			return "", false
		}
		if s.best.Node == nil {
			return "no candidate node for preemption", false
		}
		dryRun.AddWholeGroups(&s.best) // the extenders name only pods of the node
	}
	a.noteCandidates(s)
	a.nominate(&s.best)
	return "", false
}

// refusals returns the victims that admission has kept the pod from preempting.
func (a *attempt) refusals() defaultpreemption.Refusals {
	pod := a.Cluster.State.Pod(a.Pod.Key)
	if pod == nil || !a.Cluster.Behaviours.AvoidsRefusedVictims {
		return nil
	}
	return pod.RefusedVictims
}

// selectVictims offers one node to the search. As in kube-scheduler, it removes all pods of
// lower priority from a copy of the node, and then puts back as many as leave room for the pod.
func (a *attempt) selectVictims(s *search, dryRun *defaultpreemption.DryRun, node *cluster.Node) {
	bound := a.costBounds.of(node)
	if !bound.hasVictims {
		s.noVictims++
		a.note(node, Preemption{Why: "no lower pod"})
		return
	}
	if s.maySkip && s.best.Node != nil && s.rulesOut(bound.cost, node, a.Cluster.Turns()) {
		return
	}
	emptied := dryRun.RemoveLower(node)
	result := a.checkWithNominees(emptied)
	if !result.passed() {
		s.unanswered.note(node, result)
		s.failures.count(result)
		if result.code == framework.Abort && a.Cluster.Behaviours.PreemptionOutlivesErrors {
			s.noteError(result.by, emptied)
		}
		a.noteStillFails(node, emptied)
		return
	}
	found := dryRun.Reprieve(node, func(n *cluster.Node) bool { return a.checkWithNominees(n).passed() })
	if len(found.Victims) == 0 { // only an extender objects to the node
		s.noVictims++
		return
	}
	if s.keepAll {
		found.Victims = slices.Clone(found.Victims) // the dry run reuses the slice
		s.all = append(s.all, found)
	}
	s.offer(&found)
}

func (s *search) noteError(by *filter, emptied *cluster.Node) {
	if s.aborted == nil || emptied.Name < s.aborted.node {
		s.aborted = &dryRunError{node: emptied.Name, plugin: by.name, cause: by.Explain(emptied, framework.Abort).Text}
	}
}

// rulesOut reports whether the best candidate beats a node that costs at least bound.
// It breaks a tie by Cluster.Turns, which are in the order of Node.Before and quicker to read.
func (s *search) rulesOut(bound defaultpreemption.Cost, node *cluster.Node, turns []uint64) bool {
	order, _ := s.cost.Compare(bound)
	return order < 0 || order == 0 && turns[s.best.Node.Slot] < turns[node.Slot]
}

// offer keeps a copy of the candidate if it is the best so far.
func (s *search) offer(found *candidate) {
	if s.best.Node != nil {
		if order, _ := defaultpreemption.Compare(found, &s.best); order >= 0 {
			return
		}
	}
	victims := append(s.best.Victims[:0], found.Victims...)
	s.best = *found
	s.best.Victims = victims
	s.cost = found.Cost()
}

// nominate decides on the preemption. Pods of lower priority that were nominated to the same node lose their nomination.
func (a *attempt) nominate(chosen *candidate) {
	d := a.decision
	d.Action = eventlog.ActionPreempt
	d.Node = chosen.Node.Name
	d.Victims = refs(a.refusals().RiskiestFirst(chosen.Victims)) // A refusal then ends the evictions before they do harm.
	d.Requeued = requeued(a.Cluster, d.Victims)
	d.Displaced = displacedBy(a.Pod.Priority, chosen.Node.Nominees)
}

func displacedBy(priority int32, nominees []*cluster.Pod) (displaced []eventlog.Ref) {
	for _, nominee := range nominees {
		if nominee.Priority < priority {
			displaced = append(displaced, nominee.Ref)
		}
	}
	return displaced
}

func refs(pods []*cluster.Pod) []eventlog.Ref {
	list := make([]eventlog.Ref, len(pods))
	for i, pod := range pods {
		list[i] = pod.Ref
	}
	return list
}
