package scheduler

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// floors keep the least that each node could cost the latest shape of preemptor. Like pods queue together, and
// working a floor out reads every pod on the node.
type floors struct {
	plan     *plan // which stands for a whole spec, the priority too
	priority int32
	gauges   []framework.VictimEstimator
	synced   uint64
	bySlot   []floor
}

type floor struct {
	cost       defaultpreemption.Cost
	known      bool
	hasVictims bool
}

// prepare forgets what does not hold for this attempt.
func (f *floors) prepare(a *attempt) {
	edited, known := a.Cluster.Edits.Since(f.synced)
	if nodes := len(a.Cluster.Nodes); !known || f.plan != a.plan || len(f.bySlot) != nodes {
		f.bySlot, edited = cluster.Zeroed(f.bySlot, nodes), nil
	}
	for _, slot := range edited {
		f.bySlot[slot].known = false
	}
	f.plan, f.priority, f.synced, f.gauges = a.plan, a.Pod.Priority, a.Cluster.Edits.End(), f.gauges[:0]
	for i := range a.filters {
		if gauge, ok := a.filters[i].Filter.(framework.VictimEstimator); ok && a.filters[i].local() {
			f.gauges = append(f.gauges, gauge)
		}
	}
}

func (f *floors) of(node *cluster.Node) *floor {
	entry := &f.bySlot[node.Slot]
	if entry.known {
		return entry
	}
	lower := node.Lower(f.priority)
	if *entry = (floor{known: true, hasVictims: len(lower) > 0}); entry.hasVictims {
		fewest := 1
		for _, gauge := range f.gauges {
			fewest = max(fewest, gauge.FewestVictims(node, lower))
		}
		entry.cost = defaultpreemption.MinCost(node, fewest)
	}
	return entry
}
