package scheduler

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// costBounds caches, for each node, a lower bound on the cost of preempting there. Working one out reads every
// pod on the node. They hold for only one spec of preemptor, which is enough because similar pods queue together.
type costBounds struct {
	spec       *preparedSpec // the preemptor's
	priority   int32
	estimators []framework.VictimEstimator
	synced     uint64 // the position in the cluster's journal of changed nodes
	bySlot     []costBound
}

type costBound struct {
	cost       defaultpreemption.Cost
	known      bool
	hasVictims bool // the node has a pod of lower priority
}

// refresh forgets the bounds that do not hold for this attempt.
func (b *costBounds) refresh(a *attempt) {
	nodes := len(a.Cluster.Nodes)
	changed, patchable := a.Cluster.Edits.Since(b.synced)
	if patchable && b.spec == a.preparedSpec && len(b.bySlot) == nodes {
		for _, slot := range changed {
			b.bySlot[slot].known = false
		}
	} else {
		b.bySlot = cluster.Zeroed(b.bySlot, nodes)
	}
	b.spec = a.preparedSpec
	b.priority = a.Pod.Priority
	b.synced = a.Cluster.Edits.End()
	b.estimators = b.estimators[:0]
	for i := range a.filters {
		if estimator, ok := a.filters[i].Filter.(framework.VictimEstimator); ok && a.filters[i].local() {
			b.estimators = append(b.estimators, estimator)
		}
	}
}

func (b *costBounds) of(node *cluster.Node) *costBound {
	bound := &b.bySlot[node.Slot]
	if bound.known {
		return bound
	}
	lower := node.Lower(b.priority)
	*bound = costBound{known: true, hasVictims: len(lower) > 0}
	if bound.hasVictims {
		fewest := 1
		for _, estimator := range b.estimators {
			fewest = max(fewest, estimator.FewestVictims(node, lower))
		}
		bound.cost = defaultpreemption.MinCost(node, fewest)
	}
	return bound
}
