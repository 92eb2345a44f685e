package scheduler

import (
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Withdrawal returns the next decision to take back, or nil. After Synced it reviews every decision
// that an earlier writer left open. Later it reviews the evictions of each preemptor that has changed.
func (c *Core) Withdrawal() *eventlog.Decision {
	p := c.ensurePending()
	if p == nil {
		return nil
	}
	for len(p.toReview) > 0 {
		seq := p.toReview[0]
		p.toReview = p.toReview[1:]
		if withdrawal := c.Review(seq); withdrawal != nil {
			return withdrawal
		}
	}
	return nil
}

// Review returns the withdrawal of an open decision that should no longer be carried out, or nil.
func (c *Core) Review(seq uint64) *eventlog.Decision {
	open := c.state.Open(seq)
	if open == nil || open.Result != 0 || open.Withdrawn {
		return nil
	}
	d := &eventlog.Decision{Pod: open.Pod, Version: open.Version, Action: eventlog.ActionWithdraw, Cause: eventlog.CauseChange, Withdraws: seq}
	pod := c.layout().Pod(open.Pod.Key)
	evicting := open.Action == eventlog.ActionPreempt && len(open.Holds) > 0
	switch {
	case open.Action == eventlog.ActionBind && pod != nil && pod.Reserved == seq:
		d.Cause = eventlog.CauseEpoch
		d.Message = c.whyNoLongerFits(pod, open.Node)
	case evicting && (pod == nil || pod.UID != open.Pod.UID || pod.Terminating):
		d.Message = "the preemptor is gone"
	case evicting && pod.Node != nil:
		d.Message = "the preemptor has a node"
	}
	if d.Message == "" {
		return nil
	}
	return d
}

// whyNoLongerFits returns "" if a pod still fits where it has room reserved. It runs only the
// local filters, because the others would count the later decisions that were built on this one.
func (c *Core) whyNoLongerFits(pod *cluster.Pod, node string) string {
	if pod.Node.Object == nil {
		return "the node " + node + " is gone"
	}
	var without cluster.NodeCopy
	without.Reset(pod.Node)
	without.Remove(pod)
	if f, code := c.prepare(pod).checkLocal(&without.Node); code != framework.Pass {
		return "the node " + node + " no longer fits: " + strings.Join(f.Reasons(code), ", ")
	}
	return ""
}
