package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Another scheduler's bindings for a gang are seen one by one. The first is judged by whether Berth would place the gang
// at all. Each is then judged as a lone pod's, but within the domain that the other scheduler has chosen.

func hasNoGates(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 0 }

// objectionOfGang returns the report for a member whose gang has no pod on a node yet, if Berth would not place that gang.
func (c *Core) objectionOfGang(key eventlog.Key) *Report {
	group := c.GroupOf(key)
	if group.IsZero() {
		return nil
	}
	for member := range c.state.Group(group).Members() {
		if !member.Pending() {
			return nil
		}
	}
	_, report, err := c.decideMember(key, GroupInput{AlsoReady: hasNoGates})
	if err != nil || report.Question != nil || report.Group.Run.Header.Action == eventlog.GroupBind {
		return nil
	}
	return report
}

func verdictAgainst(gang *Report, node string) *eventlog.Verdict {
	header := gang.Group.Run.Header
	v := &eventlog.Verdict{Pod: gang.Decision.Pod, Node: node, Agreement: eventlog.AgreementInfeasible, Reason: header.Message}
	if header.Reason == eventlog.GroupMissing || header.Reason == eventlog.GroupUnsupported {
		v.Agreement = eventlog.AgreementUnknown
	}
	return v
}

// assessGang returns nil for a lone pod, and for a binding to which the pod's gang has no objection.
func (c *Core) assessGang(key eventlog.Key, node string, answers []projector.Answer) *Assessment {
	var report *Report
	switch {
	case c.GroupOf(key).IsZero():
	case node != "":
		report = c.objectionOfGang(key)
	default:
		_, report, _ = c.decideMember(key, GroupInput{Answers: answers, AlsoReady: hasNoGates}) // The attempt for a lone pod gives any error.
	}
	switch {
	case report == nil:
		return nil
	case report.Question != nil:
		return &Assessment{Question: report.Question}
	}
	return &Assessment{
		Verdict: verdictAgainst(report, node), Decision: report.Decision, Group: report.Group.Run.Header,
		Profile: report.Profile, Extended: c.isExtended(c.cluster.Pod(key)), Plugin: gangPlugin,
	}
}

// domainOfMember returns the topology domain of the pod's fellow members or, if none has a node, that of
// the node to which the pod was bound. It returns nil if the pod is confined to none.
func (a *attempt) domainOfMember(bound *cluster.Node) *domain {
	group := a.Pod.Group
	if bound == nil || bound.Object == nil || group == nil || group.Model == nil || group.Model.TopologyKey == "" {
		return nil
	}
	var first *projector.Pod
	for member := range group.Members() {
		isPlaced := member.Node() != "" && !member.Terminating() && !member.Finished()
		if isPlaced && (first == nil || member.Name < first.Name) {
			first = member
		}
	}
	anchor := bound
	if first != nil {
		if node := a.Cluster.Node(first.Node()); node != nil && node.Object != nil {
			anchor = node
		}
	}
	in := &domain{label: group.Model.TopologyKey, value: anchor.Object.Labels[group.Model.TopologyKey]}
	for _, found := range a.Cluster.Domains(in.label) {
		if found.Value == in.value {
			in.slots = found.Slots
		}
	}
	return in
}
