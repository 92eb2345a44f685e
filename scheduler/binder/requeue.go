package binder

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Requeue withdraws the binding of a victim that is not to be deleted. As after any
// withdrawal, the room is free only with the Outcome, which may say that the binding had landed.
func (b *Binder) Requeue(seq uint64, by Preemption) {
	t := b.tasks[seq]
	if t == nil {
		return
	}
	t.preemption = &by
	// An obstacle that was logged before must be logged again, because the preemptor then stops waiting for this task.
	t.obstacle = nil
	awaitsDevices := t.running == nil && len(t.AwaitedClaims()) > 0
	plugin := "DynamicResources"
	if len(t.order.Volumes) > 0 && !awaitsDevices {
		plugin = "VolumeBinding"
	}
	b.Withdraw(seq, fmt.Sprintf("running PreBind plugin %q: preempted by DefaultPreemption", plugin))
}

// notifyIfRequeued tells a victim of its preemption, once it is certain that it is pending again.
func (b *Binder) notifyIfRequeued(t *Task, now time.Time) {
	if t.preemption == nil || t.last.outcome == nil {
		return
	}
	if result := t.last.outcome.Result; result == eventlog.ResultDone || result == eventlog.ResultMoot {
		return
	}
	notice := t.preemption.notice(t.pod, t.order.Profile, t.order.Node)
	notice.text += " (in kube-scheduler memory)."
	b.Notify(notice, now)
}
