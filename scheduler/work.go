package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// The queue shares the scheduler out by work, whose unit is one check of a node or a pod. Work is estimated from the state
// and the decision. It is not timed, and it ignores the caches, so that the same events always give the same order of pods.
const (
	// bindingWork stands for the binding's share of the API server, which is what limits a backlog of pods that fit.
	bindingWork = queue.TurnWork / 64
	// attemptWork is the least that any other attempt costs.
	attemptWork = queue.TurnWork / 2048
	// Each bytesPerCheck of a recorded pod count as one more check of each node, because a large pod has many terms to match.
	bytesPerCheck = 2048
)

// work estimates what an attempt that has just run cost the writer.
func (a *attempt) work() int {
	if a.blockers.unfiltered {
		return attemptWork
	}
	nodes := len(a.candidates.Slots)
	extraChecks := a.Cluster.State.Pod(a.Pod.Key).Size() / bytesPerCheck
	if a.decision.Action == eventlog.ActionBind {
		return bindingWork + nodes*extraChecks
	}
	// A pod that is not bound was checked against every node, and preemption may have gone through their pods.
	return attemptWork + (nodes+a.dryRunPods)*(1+extraChecks)
}

// work estimates what an attempt for a group has cost the writer.
func (a *groupAttempt) work() int {
	if a.run != nil && a.run.Header.Action == eventlog.GroupBind {
		return bindingWork * a.run.Header.Count
	}
	if a.members == nil {
		return attemptWork + a.pending()
	}
	return attemptWork*(1+a.tries) + len(a.cluster.Nodes)
}
