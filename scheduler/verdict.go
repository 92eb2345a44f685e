package scheduler

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Judge says what Berth makes of another scheduler's binding of a pod that is still pending in the state.
func (c *Core) Judge(key eventlog.Key, node string) (*eventlog.Verdict, error) {
	a, err := c.prepare(key, nil)
	if err != nil {
		return nil, err
	}
	v := &eventlog.Verdict{Pod: a.Pod.Ref, Node: node, Agreement: eventlog.AgreementUnknown}
	bound := a.Cluster.Node(node)
	c.trying(&a.Pod.Ref)
	a.run()
	switch {
	case bound == nil:
		v.Reason = "the node was not known yet"
	case a.question != nil:
		v.Reason = "its devices were not allocated yet"
	case a.decision.Action == eventlog.ActionError, a.decision.Refusal != 0:
		v.Reason = a.decision.Message
	case a.decision.Action != eventlog.ActionBind:
		v.Agreement, v.Reason = eventlog.AgreementInfeasible, a.decision.Message
	default:
		v.Chosen = a.decision.Node
		a.compare(v, bound)
	}
	c.trying(nil)
	return v, nil
}

func (a *attempt) compare(v *eventlog.Verdict, bound *cluster.Node) {
	a.preScore()
	nodes := a.sweep(a.copyOf(a.candidates.Slots))
	if !slices.Contains(nodes.Slots, int32(bound.Slot)) {
		v.Agreement, v.Reason = eventlog.AgreementInfeasible, "the pod names other nodes"
		if failed := a.judge(bound); failed.code != framework.Pass {
			v.Reason = strings.Join(failed.reasons(), ", ")
		}
		return
	}
	add := func(_ *scorer, node *cluster.Node, share int64) {
		if node == bound {
			v.Score += share
		}
		if node.Name == v.Chosen {
			v.BestScore += share
		}
	}
	if !a.total(nodes, add) {
		v.Reason = a.decision.Message
		return
	}
	if v.Agreement = eventlog.AgreementLower; v.Score >= v.BestScore {
		v.Agreement = eventlog.AgreementTop
	}
}
