package scheduler

import (
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Review returns the withdrawal of an open decision that should no longer be carried out, or nil.
func (c *Core) Review(seq uint64) *eventlog.Decision {
	open := c.state.Open(seq)
	if open == nil || open.Result != 0 || open.Withdrawn {
		return nil
	}
	withdrawal := &eventlog.Decision{Pod: open.Pod, Version: open.Version, Action: eventlog.ActionWithdraw, Cause: eventlog.CauseChange, Withdraws: seq}
	pod := c.layout().Pod(open.Pod.Key)
	switch {
	case open.Action == eventlog.ActionBind && pod != nil && pod.Reserved == seq:
		withdrawal.Cause, withdrawal.Message = eventlog.CauseEpoch, c.misfit(pod, open)
	case open.Action != eventlog.ActionPreempt || len(open.Holds) == 0:
	case pod == nil || pod.UID != open.Pod.UID || pod.Terminating:
		withdrawal.Message = "the preemptor is gone"
	case pod.Node != nil:
		withdrawal.Message = "the preemptor has a node"
	}
	if withdrawal.Message == "" {
		return nil
	}
	return withdrawal
}

// misfit says why a pod no longer fits where it has room reserved. Only the local
// filters speak: the others would count the later decisions that were built on this one.
func (c *Core) misfit(pod *cluster.Pod, open *projector.Open) string {
	if pod.Node.Object == nil {
		return "the node " + open.Node + " is gone"
	}
	var trial cluster.NodeCopy
	trial.Reset(pod.Node)
	trial.Remove(pod)
	if f, code := c.plan(pod).checkLocally(&trial.Node); code != framework.Pass {
		return "the node " + open.Node + " no longer fits: " + strings.Join(f.Reasons(code), ", ")
	}
	return ""
}

// Withdrawal returns the next decision to take back, or nil. After Synced it
// reviews every decision that an earlier writer left open; later, the evictions of a preemptor that changed.
func (c *Core) Withdrawal() *eventlog.Decision {
	p := c.queued()
	for p != nil && len(p.doubts) > 0 {
		seq := p.doubts[0]
		p.doubts = p.doubts[1:]
		if withdrawal := c.Review(seq); withdrawal != nil {
			return withdrawal
		}
	}
	return nil
}
