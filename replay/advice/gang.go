package advice

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// membersPerTrial is the size of gang whose search counts as one more trial.
const membersPerTrial = 64

// trialBudget gives a large gang fewer trials, since each places all its members.
func (s *search) trialBudget() int {
	if s.gang == nil {
		return maxTrials
	}
	const least = 4
	return max(maxTrials/(1+s.gang.Minimum/membersPerTrial), least)
}

// likeMembers returns the pods that an edit of the pod applies to: itself, and the pending members of its gang with the same spec.
func (s *search) likeMembers() []*projector.Pod {
	pod := s.state.Pod(s.key)
	if s.gang == nil {
		return []*projector.Pod{pod}
	}
	members := pod.Group.MembersByName()
	return slices.DeleteFunc(members, func(m *projector.Pod) bool { return !m.Pending() || m.Spec != pod.Spec })
}

// tryForGang tries the two changes that only a gang calls for: several more nodes, and a lower minimum.
func (s *search) tryForGang(ctx context.Context, meant []*scheduler.NodeReport) {
	fit := s.gang.Counted + s.gang.Fit
	if fit >= s.gang.Minimum {
		s.tryNewNode(ctx, meant)
		return
	}
	const ownTrials = 32 // for three bisections
	s.trialsLeft = ownTrials
	if fit > 1 {
		s.prove(ctx, []Change{{Action: LowerMinimum, Text: fmt.Sprintf("a minimum of %d", fit), Count: fit, harm: disruptive}}, s.anyNode(meant))
	}
	for _, like := range firstOfEachKind(meant, objectors) {
		if len(s.deadZone(s.state.Node(like.Name))) > 1 {
			continue
		}
		adding := func(count int) []Change {
			if count == 1 {
				return []Change{{Action: AddNode, Text: "one more node like " + like.Name, Nodes: []string{like.Name}}}
			}
			return []Change{{Action: AddNodes, Text: fmt.Sprintf("%d more nodes like %s", count, like.Name), Nodes: []string{like.Name}, Count: count}}
		}
		suffices := func(count int) bool { return s.try(ctx, adding(count), NewNode).node != "" }
		most := s.gang.Minimum - fit
		if suffices(most) {
			fewest := 1 + sort.Search(most-1, func(i int) bool { return suffices(i + 1) })
			s.prove(ctx, adding(fewest), NewNode)
			return
		}
	}
}

func (s *search) anyNode(nodes []*scheduler.NodeReport) string {
	if len(nodes) == 0 {
		return ""
	}
	return nodes[0].Name
}

func (s *search) setMinimum(minimum int) {
	object, _ := s.state.Get(s.gang.Group.Kind, s.gang.Group.Key).Value().DeepCopyObject().(eventlog.Object)
	switch group := object.(type) {
	case *schedulingv1beta1.PodGroup:
		group.Spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: int32(minimum)}
	case *podgroup.CoschedulingPodGroup:
		group.Spec.MinMember = int32(minimum)
	case *podgroup.VolcanoPodGroup:
		group.Spec.MinMember = int32(minimum)
	}
	s.scratch.Put(object)
}

// judgeGang counts a trial as proof only if the whole gang is placed.
func (s *search) judgeGang(report *scheduler.Report) outcome {
	run := report.Group.Run
	var there scheduler.NodeReport
	if len(report.Nodes) > 0 {
		there = report.Nodes[0]
	}
	placed := run.Header.Action == eventlog.GroupBind && (s.asked == "" || there.Feasible)
	node := report.Decision.Node
	if node == "" && placed && s.gang.Reason != eventlog.GroupExtraMembers {
		node = run.Decisions[0].Node // The gang starts without this pod.
	}
	if placed && node != "" && !slices.ContainsFunc(run.Decisions, func(d *eventlog.Decision) bool { return s.isUnusable(d.Node) }) {
		return outcome{node: node}
	}
	return outcome{failures: there.Failures}
}

// Scope says to which members a change applies, as the end of its text. It is empty unless there are several.
func (c *Change) Scope() string {
	if c.Members < 2 {
		return ""
	}
	return fmt.Sprintf(" (in all %d pending pods with this spec)", c.Members)
}

// GangSentence is Sentence for a member of a gang.
func GangSentence(parts []string, gang string, isLastResort bool) string {
	return fmt.Sprintf("%s %s the gang %s fits.", leadOf(isLastResort), strings.Join(parts, " and "), gang)
}

func (s *search) newGangAdvice(changes []Change, node string) Advice {
	a := Advice{Node: node, Gang: s.gang.Group.String(), Changes: slices.Clone(changes), LastResort: harmOf(changes) == lastResort}
	var parts []string
	for i := range a.Changes {
		c := &a.Changes[i]
		if c.editsPod() {
			c.Members = len(s.likeMembers())
		}
		parts = append(parts, c.Text+c.Scope())
	}
	a.Text = GangSentence(parts, a.Gang, a.LastResort)
	return a
}
