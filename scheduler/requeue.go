package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// requeued returns the victims whose bindings are withdrawn, so that they need not be deleted.
//
// The log does not say when PreBind ends, so this takes every victim with PreBind work and no outcome. If its binding
// lands all the same, or cannot be stopped, the preemptor's next attempt deletes it.
func requeued(c *cluster.Cluster, victims []eventlog.Ref) (spared []eventlog.Ref) {
	if !c.Behaviours.RequeuesVictimsInPreBind {
		return nil
	}
	for _, ref := range victims {
		victim := c.State.Pod(ref.Key)
		binding := victim.Placement
		inPreBind := binding != nil && binding.HasPreBindWork() && binding.Result == 0 && !binding.ByUID && !binding.WithdrawalBlocked
		// A victim that an earlier preemption is requeuing stays spared.
		if victim.Requeuing() || inPreBind && !victim.Terminating() {
			spared = append(spared, ref)
		}
	}
	return spared
}
