package scheduler

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// member is a ready member during an attempt for its group.
type member struct {
	*cluster.Pod // as it was before any trial
	shape        *memberShape
	like         waitKey // equal for members that get the same answer on any state
	role         string  // empty unless the group is short of that role
	placed       bool    // in an open trial
}

// memberShape is the members that have one spec.
type memberShape struct {
	first   *cluster.Pod
	members int
	spec    *preparedSpec
	counter framework.CountingFilter // nil if no filter counts
	size    float64                  // the largest share that it asks of what all members ask
	answers []projector.Answer       // of the extenders, which are asked once for each shape

	victimsAnswer *eventlog.Answer // their last word on the victims for the shape, or nil
}

// setUp sorts the ready members into shapes, and finds the domains.
func (a *groupAttempt) setUp() {
	if a.members != nil {
		return
	}
	byShape := map[*cluster.Shape]*memberShape{}
	all := make([]member, len(a.ready))
	for i, pod := range a.ready {
		shape := byShape[pod.Shape]
		if shape == nil {
			shape = a.newShape(pod)
			byShape[pod.Shape] = shape
			a.shapes = append(a.shapes, shape)
		}
		shape.members++
		all[i] = member{Pod: pod, shape: shape, like: waitKey{uid: pod.UID}}
		if !hasOwnClaims(a.cluster, pod) && !a.profile.hasCustomFilter && a.core.state.SetAside(pod.Key) == nil {
			all[i].like = waitKeyOf(pod)
		}
		if len(a.quota.byRole) > 0 && a.quota.byRole[podgroup.RoleOf(pod.Value)] > 0 {
			all[i].role = podgroup.RoleOf(pod.Value)
		}
		a.members = append(a.members, &all[i])
	}
	if len(a.shapes) > 1 {
		a.measureShapes()
		slices.SortStableFunc(a.members, func(x, y *member) int { return cmp.Compare(y.shape.size, x.shape.size) })
	}
	for _, answer := range a.input.Answers {
		asked := a.cluster.Pod(answer.Pod.Key)
		switch {
		case answer.Topic == eventlog.TopicDevices:
			a.deviceAnswers = append(a.deviceAnswers, answer.Answer)
		case asked == nil || byShape[asked.Shape] == nil:
		case answer.Topic == eventlog.TopicPreempt:
			byShape[asked.Shape].victimsAnswer = answer.Answer
		default:
			byShape[asked.Shape].answers = []projector.Answer{answer}
		}
	}
	a.domains = a.findDomains()
}

func (a *groupAttempt) newShape(pod *cluster.Pod) *memberShape {
	a.core.trying(&pod.Ref)
	shape := &memberShape{first: pod, spec: a.core.prepare(pod)}
	for _, i := range shape.spec.profile.filterOrder {
		if counter, ok := shape.spec.localFilterings[i].Filter.(framework.CountingFilter); ok {
			shape.counter = counter
		}
	}
	return shape
}

// measureShapes makes resources comparable by taking each as a share of what all the members ask. So a member that is
// one of few to need a GPU counts as large.
func (a *groupAttempt) measureShapes() {
	totals := map[string]float64{}
	for _, shape := range a.shapes {
		for _, amount := range shape.first.Usage.Request {
			totals[string(amount.Name)] += float64(float64(amount.Value) * float64(shape.members))
		}
	}
	for _, shape := range a.shapes {
		for _, amount := range shape.first.Usage.Request {
			shape.size = max(shape.size, float64(amount.Value)/totals[string(amount.Name)])
		}
	}
}

// copies returns how many members of the shape a node may take at most, by the local filters alone.
func (s *memberShape) copies(node *cluster.Node) int {
	copies := s.members
	if s.counter != nil {
		copies = min(copies, s.counter.Copies(node))
	}
	if copies == 0 {
		return 0
	}
	if _, code := s.spec.checkLocal(node); code != framework.Pass {
		return 0
	}
	return copies
}

// ask ends the attempt if a member needs an answer that the input lacks, and reports whether it did. A trial cannot
// stop for a question, so all are asked first, about every node that a member could use even after preemption.
func (a *groupAttempt) ask() bool {
	for _, m := range a.members {
		if !a.cluster.MayNeedDevices(m.Pod) {
			continue
		}
		asker := a.unansweredAsker(m)
		if asker == nil {
			continue
		}
		// Members with other specs may share this answer, so no node is left out.
		nodes := a.cluster.AllNodes().List()
		a.cluster.SortByName(nodes)
		a.question = &Question{Pod: m.Ref, Topic: eventlog.TopicDevices, Allocate: asker.AskForGroup(nodes, len(a.members))}
		return true
	}
	for _, shape := range a.shapes {
		if !shape.spec.extendersFilter || shape.answers != nil {
			continue
		}
		if nodes := a.usableNodes(shape); len(nodes) > 0 {
			a.question = &Question{Pod: shape.first.Ref, Topic: eventlog.TopicFilter, Nodes: nodes}
			return true
		}
	}
	return false
}

func (a *groupAttempt) unansweredAsker(m *member) framework.GroupAsker {
	one, _ := a.attemptFor(m, &domain{})
	for i := range one.filters {
		if asker, ok := one.filters[i].Filter.(framework.GroupAsker); ok && asker.NeedsAnswer() {
			return asker
		}
	}
	return nil
}

// usableNodes returns the names of the nodes that the local filters let a shape use, sorted.
func (a *groupAttempt) usableNodes(shape *memberShape) (names []string) {
	removable := a.preemptible()
	if a.input.MayHold || a.Holding() {
		removable = a.everyMovablePod
	}
	for _, in := range a.domains {
		for _, slot := range in.slots {
			node := a.cluster.Nodes[slot]
			if shape.copies(a.without(node, removable)) > 0 {
				names = append(names, node.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
