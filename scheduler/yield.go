package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Other pods are bound while one waits for the extenders, and could take its room every time. So a binding is dropped, and its pod
// yields until that attempt ends, if it would take the last of the nodes that the extenders are being asked about. The extenders may
// approve only the other nodes, though. So a pod that has lost its room once is protected on all of them from then on, and also
// while it waits in line. None of this changes what is decided on a given state, but only when a pod is decided.

func (p *pending) protect(open *openAttempt) {
	if !slices.Contains(p.protected, open) {
		p.protected = append(p.protected, open)
	}
}

// stopProtecting also resumes the pods that yield to the attempt.
func (p *pending) stopProtecting(open *openAttempt) {
	p.protected = slices.DeleteFunc(p.protected, func(other *openAttempt) bool { return other == open })
	for _, other := range open.yielding {
		if p.open[other.item.Key] == other && other.item.Held() {
			p.queue.Resume(other.item)
		}
	}
	open.yielding = nil
}

// stopProtectingIn is for a namespace that is paused. Its attempts may take long to end, and nobody should wait for that.
func (p *pending) stopProtectingIn(namespace string) {
	for _, open := range slices.Clone(p.protected) {
		if open.item.Key.Namespace == namespace {
			p.stopProtecting(open)
		}
	}
}

// lostItsRoom reports whether an attempt that has just been resumed had room when it began to wait, and has none now.
func (a *attempt) lostItsRoom(open *openAttempt) bool {
	if len(open.nodes) == 0 || a.decision.Action == eventlog.ActionBind {
		return false
	}
	answer := a.answer(eventlog.TopicFilter)
	if answer != nil {
		return slices.ContainsFunc(answer.Nodes, isApproval)
	}
	return a.question == nil
}

// yield drops the step's binding if it would take the room of a protected pod. It returns that pod's attempt, or nil.
func (p *pending) yield(step *Step, open *openAttempt) *openAttempt {
	if step.Decision == nil || step.Decision.Action != eventlog.ActionBind {
		return nil
	}
	for _, first := range p.protected {
		// Among equals the earlier attempt goes first, so that no two yield to each other.
		goesFirst := open == nil || first.item.Priority > open.item.Priority || first.number < open.number
		_, asked := slices.BinarySearch(first.nodes, step.Decision.Node)
		if !goesFirst || !asked {
			continue
		}
		var alternatives []string
		if !p.lostRoom[first.item.Key] {
			alternatives = first.nodes
		}
		takesRoom := p.core.takesRoomOf(step.Decision, first.item.Key, alternatives)
		if takesRoom {
			p.waitFor(first, step)
			return first
		}
	}
	return nil
}

// waitFor takes the decision out of the step. The pod starts afresh when the other attempt has ended.
func (p *pending) waitFor(first *openAttempt, step *Step) {
	key := step.Pod.Key
	step.Decision = nil
	step.Missed = false
	open := p.keepOpen(p.queue.Get(key), p.core.state.Seq(), nil)
	open.leaveLine()
	p.stopProtecting(open)
	open.nodes = nil
	open.answers = reusableAnswers(p.core.state.Pod(key))
	first.yielding = append(first.yielding, open)
}

// takesRoomOf reports whether a binding would leave another pod, which needs the extenders and is at least as important,
// with no room on that node or on any of the alternatives. It begins an attempt for that pod, and so ends the one before.
func (c *Core) takesRoomOf(binding *eventlog.Decision, key eventlog.Key, alternatives []string) bool {
	pod := c.cluster.Pod(binding.Pod.Key)
	if !c.isPending(key) || !yieldsTo(pod, c.cluster.Pod(key)) || c.state.Paused(key.Namespace) != nil {
		return false
	}
	fromExtenders := func(answer projector.Answer) bool { return answer.Topic != eventlog.TopicDevices }
	a, _ := c.begin(key, slices.DeleteFunc(slices.Clone(c.state.Pod(key).Answers), fromExtenders))
	if !a.extendersFilter {
		return false
	}
	c.trying(&a.Pod.Ref)
	proceed := a.preFilter()
	node := c.cluster.Node(binding.Node)
	if !proceed || !a.mayFit(node) {
		return false
	}
	a.nodeCopy.Reset(node)
	a.nodeCopy.Add(pod)
	// A copy of a node does not show which devices and volumes the binding takes.
	spec := &a.Pod.Value.Spec
	competes := len(binding.Claims) > 0 && c.cluster.MayNeedDevices(a.Pod) || len(binding.Volumes) > 0 && slices.ContainsFunc(spec.Volumes, isClaim)
	if !competes && a.mayFit(&a.nodeCopy.Node) {
		return false
	}
	return !slices.ContainsFunc(alternatives, func(name string) bool { return name != node.Name && a.mayFit(c.cluster.Node(name)) })
}

func isClaim(volume corev1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
}

// mayFit reports whether a node, which may be nil, passes the filters that need no question.
func (a *attempt) mayFit(node *cluster.Node) bool {
	if node == nil {
		return false
	}
	result := a.check(node)
	return result.passed() || result.code == framework.Unanswered
}

// MayDefer reports whether the state gives the reason that a Deferral names for not deciding on its pod.
func (c *Core) MayDefer(deferral *eventlog.Deferral) bool {
	decision, question, err := c.Decide(deferral.Pod.Key, nil)
	switch {
	case err != nil:
		return false
	case question != nil:
		return question.Topic != eventlog.TopicDevices && deferral.YieldsTo == eventlog.Ref{}
	default:
		return decision.Action == eventlog.ActionBind && c.takesRoomOf(decision, deferral.YieldsTo.Key, nil)
	}
}
