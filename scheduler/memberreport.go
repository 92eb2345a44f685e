package scheduler

import (
	"fmt"
	"path"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// These are kube-scheduler's names for the rules of a group.
const (
	gangPlugin     = "GangScheduling"
	topologyPlugin = "TopologyPlacementGenerator"
)

// ExplainMember is Explain for a pod that is placed with its group. The Decision is the pod's part of the group's.
//
// If the pod is bound, the Nodes are as they were just before its Decision. Otherwise they are as they
// would be with as many of the other members placed as fit, which is what shows why the group does not.
func (c *Core) ExplainMember(key eventlog.Key, input GroupInput) (*Report, error) {
	a, r, err := c.decideMember(key, input)
	if err != nil || r.Question != nil {
		return r, err
	}
	r.Group.Domains = a.reportDomains()
	a.reportMember(r, (*attempt).reportNodes)
	if chosen := NodeNamed(r.Nodes, r.Decision.Node); chosen != nil && r.Decision.Action == eventlog.ActionBind && !r.ByNomination {
		r.Overruled = slices.ContainsFunc(r.Nodes, func(other NodeReport) bool { return other.Feasible && other.Total > chosen.Total })
	}
	return r, nil
}

// ExplainMemberNode is to ExplainMember what ExplainNode is to Explain. It reports on no domain.
func (c *Core) ExplainMemberNode(key eventlog.Key, input GroupInput, name string) (*Report, error) {
	a, r, err := c.decideMember(key, input)
	if err != nil || r.Question != nil {
		return r, err
	}
	a.reportMember(r, func(one *attempt) []NodeReport { return one.reportNode(name) })
	return r, nil
}

// NodeNamed returns the report on one node, or nil.
func NodeNamed(nodes []NodeReport, name string) *NodeReport {
	if i := slices.IndexFunc(nodes, func(node NodeReport) bool { return node.Name == name }); i >= 0 {
		return &nodes[i]
	}
	return nil
}

// decideMember tries a pod's group, and returns a report without nodes or domains.
func (c *Core) decideMember(key eventlog.Key, input GroupInput) (*groupAttempt, *Report, error) {
	if !c.isPending(key) {
		return nil, nil, errors.Newf("pod %s is not pending", key)
	}
	a, err := c.beginGroup(c.GroupOf(key), input)
	if err != nil {
		return nil, nil, err
	}
	a.admissible = false // The question is about what follows the admission.
	pod := c.cluster.Pod(key)
	if !slices.Contains(a.ready, pod) {
		a.makeReady(pod)
	}
	r := &Report{Profile: c.profileOf(pod).name}
	r.Gate, _ = c.gate(pod)
	a.decide()
	r.Question = a.question
	if r.Question == nil {
		r.Group = a.newReport()
		r.Decision = a.decisionFor(key)
		r.ByNomination = r.Decision.Action == eventlog.ActionBind && pod.Nominated != nil && pod.Nominated.Name == r.Decision.Node
	}
	return a, r, nil
}

// decisionFor returns a member's Decision, or what the run leaves it with if it has none.
func (a *groupAttempt) decisionFor(key eventlog.Key) *eventlog.Decision {
	if i := slices.IndexFunc(a.run.Decisions, func(d *eventlog.Decision) bool { return d.Pod.Key == key }); i >= 0 {
		return a.run.Decisions[i]
	}
	d := rejectionOf(a.cluster.Pod(key), a.run.Header.Message)
	if a.run.Header.Action == eventlog.GroupBind {
		d.Message = a.name() + " fits without this pod, for which there is no room."
		return d
	}
	stored := a.core.state.Pod(key)
	d.Node = stored.Nominated
	d.Held = stored.Held
	return d
}

// reportMember adds the nodes to a report, unless the group was refused before any was looked at.
func (a *groupAttempt) reportMember(r *Report, nodes func(*attempt) []NodeReport) {
	at := slices.IndexFunc(a.members, func(m *member) bool { return m.Key == r.Decision.Pod.Key })
	if at < 0 {
		return
	}
	in := &domain{}
	if i := slices.IndexFunc(a.domains, func(d *domain) bool { return d.value == a.run.Header.Domain }); i >= 0 {
		in = a.domains[i]
	}
	a.begin()
	defer a.rollback()
	if a.run.Header.Action == eventlog.GroupBind {
		for _, earlier := range a.run.Decisions {
			if earlier == r.Decision {
				break
			}
			a.emit(earlier)
		}
	} else if len(in.slots) > 0 {
		others := slices.Delete(slices.Clone(a.members), at, at+1)
		a.fill(in, a.neededFirst(others), func() bool { return false })
	}
	one, _ := a.attemptFor(a.members[at], in)
	if one.decision.Action == eventlog.ActionError || one.blockers.unfiltered || len(a.domains) == 0 {
		return
	}
	one.within = in
	r.Nodes = nodes(one)
	if a.run.Header.Action == eventlog.GroupPreempt {
		notePlan(r)
	}
}

// notePlan says what a gang's preemption does for one member on each node.
func notePlan(r *Report) {
	for i := range r.Nodes {
		switch node := &r.Nodes[i]; {
		case node.Name == r.Decision.Node && len(r.Decision.Victims) > 0:
			node.Preemption = &Preemption{Victims: r.Decision.Victims}
		case !node.Feasible:
			node.Preemption = &Preemption{Why: "nobody is evicted here for this pod"}
		}
	}
}

// reportOutside rejects a node that is outside a member's topology domain, and reports whether it is.
func (a *attempt) reportOutside(r *NodeReport, node *cluster.Node) bool {
	if a.within == nil || a.within.has(node) {
		return false
	}
	detail := fmt.Sprintf("outside its gang's %s, %s", path.Base(a.within.label), a.within.value)
	r.Reasons = []string{"node(s) were outside the gang's topology domain"}
	r.Failures = []Failure{{Plugin: topologyPlugin, Detail: detail, Effort: 1, Cause: framework.Cause{Distance: framework.NotSelected}}}
	return true
}
