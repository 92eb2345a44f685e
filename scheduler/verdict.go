package scheduler

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Judge is shadow mode's question: it compares another scheduler's binding with what
// Berth would have decided. The pod must still be pending in the state.
func (c *Core) Judge(key eventlog.Key, node string) (*eventlog.Verdict, error) {
	gang := c.objectionOfGang(key)
	if gang != nil {
		return verdictAgainst(gang, node), nil
	}
	a, err := c.begin(key, nil)
	if err != nil {
		return nil, err
	}
	c.trying(&a.Pod.Ref)
	v := a.judge(node)
	c.trying(nil)
	return v, nil
}

// judge carries the attempt out, and compares its result with a binding to the node.
func (a *attempt) judge(node string) *eventlog.Verdict {
	v := &eventlog.Verdict{Pod: a.Pod.Ref, Node: node, Agreement: eventlog.AgreementUnknown}
	bound := a.Cluster.Node(node)
	a.within = a.domainOfMember(bound)
	a.run()
	switch d := a.decision; {
	case bound == nil:
		v.Reason = "the node was not known yet"
	case a.within != nil && !a.within.has(bound):
		v.Agreement = eventlog.AgreementInfeasible
		v.Reason = "the node is outside the gang's topology domain"
	case a.question != nil:
		v.Reason = "its devices were not allocated yet"
	case d.Action == eventlog.ActionError, d.Refusal != 0:
		v.Reason = d.Message
	case d.Action != eventlog.ActionBind:
		v.Agreement = eventlog.AgreementInfeasible
		v.Reason = d.Message
	default:
		v.Chosen = d.Node
		a.compare(v, bound)
	}
	return v
}

// compare completes a verdict by scoring the node that the pod was bound to against the one that Berth chose.
func (a *attempt) compare(v *eventlog.Verdict, bound *cluster.Node) {
	a.preScore()
	nodes := a.feasible(a.copyOf(a.candidates.Slots))
	if !slices.Contains(nodes.Slots, int32(bound.Slot)) {
		v.Agreement = eventlog.AgreementInfeasible
		v.Reason = "the pod names other nodes"
		result := a.checkWithNominees(bound)
		if !result.passed() {
			v.Reason = strings.Join(result.reasons(), ", ")
		}
		return
	}
	ok := a.sumScores(nodes, func(_ *scorer, node *cluster.Node, share int64) {
		if node == bound {
			v.Score += share
		}
		if node.Name == v.Chosen {
			v.BestScore += share
		}
	})
	switch {
	case !ok:
		v.Reason = a.decision.Message
	case v.Score >= v.BestScore:
		v.Agreement = eventlog.AgreementTop
	default:
		v.Agreement = eventlog.AgreementLower
	}
}
