package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// Work is counted in looks at one node or pod. It is reckoned from the state and the answer, and neither timed nor
// counted in the caches, so that the same events always give the same order of pods.
const (
	// bindingWork stands for the binding's share of the API server, which is what limits a backlog of pods that fit.
	bindingWork = queue.TurnWork / 64
	// attemptWork is the least that any other attempt costs.
	attemptWork = queue.TurnWork / 2048
	// bytesPerLook of a recorded pod make one more look at each node: a large pod has many terms to match.
	bytesPerLook = 2048
)

// work estimates what an attempt that has just run cost the writer.
func (a *attempt) work() int {
	if a.blockers.anyNode {
		return attemptWork
	}
	nodes := len(a.candidates.Slots)
	extraLooks := len(a.Cluster.State.Pod(a.Pod.Key).Raw) / bytesPerLook
	if a.decision.Action == eventlog.ActionBind {
		return bindingWork + nodes*extraLooks
	}
	// A pod that is not bound was held against every node, and preemption may have gone through their pods.
	return attemptWork + (nodes+a.podsOnCurable)*(1+extraLooks)
}
