package explain

import (
	"context"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// whyNot answers for the node of the request. A victim's evidence is its preemptor's attempt, and the answer says so.
func (c *podCase) whyNot(ctx context.Context, s *Story) error {
	a := s.Evidence
	answer, err := c.resultOnNode(a)
	if err != nil {
		return err
	}
	var parts []string
	if a != nil && a.Pod != c.String() {
		parts = append(parts, sentence("This is about %s, which preempted it", a.Pod))
	}
	if a != nil && a.Check == Unrecorded && a.Node != "" {
		parts = append(parts, "Berth made no such decision, so this is recomputed.")
	}
	parts = append(parts, answer)
	if a != nil && a.node(c.Node) != nil && !a.node(c.Node).Feasible {
		s.NodeAdvice, _ = c.adviceFor(ctx, a, c.Node) // the answer stands without it
	}
	s.WhyNot = strings.Join(append(parts, texts(s.NodeAdvice)...), " ")
	return nil
}

func (c *podCase) resultOnNode(a *Attempt) (string, error) {
	name := c.Node
	if a == nil || len(a.Nodes) == 0 {
		return sentence("There is no verdict on %s, or on any node", name), nil
	}
	node := a.node(name)
	switch {
	case node == nil && c.nodesNow[name] != nil:
		return sentence("Not %s: it had not joined the cluster yet", name), nil
	case node == nil:
		known := map[string]string{}
		for i := range a.Nodes {
			known[a.Nodes[i].Name] = a.Nodes[i].Name
		}
		return "", suggestNames(errors.Newf("there was no node %q when %s was tried", name, a.Pod), name, known)
	case name == a.decision.Node && a.Check == Unrecorded:
		return sentence("%s is the node that Berth's rules would choose", name), nil
	case name == a.decision.Node:
		return sentence("%s is the node that Berth's rules choose", name), nil
	case !node.Feasible:
		return a.rejected(node), nil
	}
	winner := a.node(a.decision.Node)
	switch {
	case a.Group != nil && a.Group.Action != eventlog.GroupBind:
		return sentence("%s has room for this pod, but it waits with its gang %s", name, a.Group.Group.Key), nil
	case winner == nil:
		return sentence("%s was feasible", name), nil
	case a.byNomination:
		return sentence("Not %s: it was feasible, but room was kept for the pod on %s", name, winner.Name), nil
	case node.Total > winner.Total && a.Group != nil:
		return sentence("Not %s: it scored %d against %d for %s, but %s", name, node.Total, winner.Total, winner.Name, overruled), nil
	case node.Total == winner.Total:
		return sentence("Not %s: it lost a tie at %d to %s; %s", name, node.Total, winner.Name, tieRule), nil
	}
	return sentence("Not %s: it was feasible, but scored %d against %d for %s: %s", name, node.Total, winner.Total, winner.Name, margin(winner, node)), nil
}

func (a *Attempt) rejected(node *scheduler.NodeReport) string {
	answer := sentence("Not %s: %s", node.Name, node.Objections())
	if a.decision.Action != eventlog.ActionBind && node.Preemption != nil {
		answer += " " + sentence("Nor by preemption: %s", PreemptionOutcome(node))
	}
	return answer
}
