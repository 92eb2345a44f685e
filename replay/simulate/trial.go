package simulate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// attemptStamp says how the cluster stood when a pod last failed in a trial. The zero value is for an untried pod.
type attemptStamp struct {
	failed            bool
	roomFreed, family uint64
}

// Try has the open trial place a pod that was pending before it began.
func (m *Model) Try(key eventlog.Key) { m.waiting[key] = attemptStamp{} }

// Waiting returns, in no fixed order, the pending pods that the open trial is to place.
func (m *Model) Waiting() (pods []*projector.Pod) {
	for key := range m.waiting {
		pod := m.state.Pod(key)
		if pod != nil && pod.Pending() {
			pods = append(pods, pod)
		}
	}
	return pods
}

// retryAll has a trial try each of its pending pods again.
func (m *Model) retryAll() {
	for key := range m.waiting {
		m.Try(key)
	}
}

func (m *Model) stamp(pod *projector.Pod) attemptStamp {
	x := m.indexed()
	return attemptStamp{failed: true, roomFreed: x.roomFreed, family: x.family(x.pods[pod.Key].workload).version}
}

// placeWaiting stands in for the queue during a trial. It goes over the waiting pods until a round changes nothing.
func (m *Model) placeWaiting(ctx context.Context) {
	for m.err == nil {
		progress := false
		failures := likePods[bool]{}
		triedGroups := map[eventlog.GroupKey]bool{}
		for _, pod := range m.podsToTry() {
			if !m.isTriable(pod) {
				continue
			}
			_, likeFailed := failures.get(pod)
			tookRoom := false
			group := m.core.GroupOf(pod.Key)
			switch {
			case group.IsZero() && !likeFailed:
				tookRoom = m.place(ctx, pod)
			case !group.IsZero() && !triedGroups[group]:
				tookRoom = m.placeGroup(ctx, group)
				triedGroups[group] = !tookRoom
			}
			if tookRoom {
				progress = true
				clear(failures)
			} else {
				failures.put(pod, true)
				m.waiting[pod.Key] = m.stamp(pod)
			}
		}
		m.Fail(ctx.Err())
		if !progress {
			return
		}
	}
}

// podsToTry returns, in the queue's order, the waiting pods that are untried or that a change may have helped.
func (m *Model) podsToTry() (pods []*projector.Pod) {
	for key, last := range m.waiting {
		pod := m.state.Pod(key)
		if pod == nil || !pod.Pending() {
			delete(m.waiting, key)
		} else if !last.failed || last != m.stamp(pod) || seeksOtherPods(pod.Value) {
			pods = append(pods, pod)
		}
	}
	priority := func(pod *projector.Pod) int32 { return ptr.Deref(pod.Value.Spec.Priority, 0) }
	slices.SortFunc(pods, func(a, b *projector.Pod) int {
		return cmp.Or(cmp.Compare(priority(b), priority(a)), cmp.Compare(a.Since, b.Since))
	})
	return pods
}

func seeksOtherPods(pod *corev1.Pod) bool {
	return pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAffinity != nil
}

func (m *Model) isTriable(pod *projector.Pod) bool {
	if m.err != nil || m.state.PodOf(pod.Ref) == nil || !pod.Pending() || pod.Terminating() || isHeld(pod.Value) {
		return false
	}
	return m.forFit || m.core.Gate(pod.Key) == ""
}

// place tries one pod and carries the decision out. It reports whether the pod was bound, or made room for itself.
func (m *Model) place(ctx context.Context, pod *projector.Pod) bool {
	if m.beforeTry != nil {
		m.beforeTry(pod.Key)
	}
	d := m.decide(ctx, pod.Key)
	if d == nil || !m.changesRoom(d) {
		return false // A rejection is not emitted. It would change nothing that another pod can see.
	}
	m.CarryOut(m.Emit(d))
	m.decided(d)
	return true
}

// changesRoom reports whether a decision takes or frees room, in a way that the trial allows.
func (m *Model) changesRoom(d *eventlog.Decision) bool {
	pod := m.state.Pod(d.Pod.Key)
	hasNewVictim := slices.ContainsFunc(d.Victims, func(ref eventlog.Ref) bool { return !m.state.Pod(ref.Key).Terminating() })
	takesRoom := d.Action == eventlog.ActionBind || hasNewVictim && !m.NoPreemption
	freesRoom := d.Action == eventlog.ActionReject && (pod.Nominated != "" && d.Node == "" || len(d.Claims) > 0 && !m.NoPreemption)
	return takesRoom || freesRoom
}

// decide tries a pending pod, and answers the questions on the way. It returns nil if the Scratch has failed.
func (s *Scratch) decide(ctx context.Context, key eventlog.Key) *eventlog.Decision {
	var answers []uint64
	for s.err == nil {
		d, question, err := s.core.Decide(key, s.core.LoggedAnswers(key, answers))
		s.Fail(err)
		if question == nil {
			return d
		}
		answers = append(answers, s.Answer(ctx, question))
	}
	return nil
}

// WhyPending returns the reasons for which pods have no node, in their order.
func (m *Model) WhyPending(ctx context.Context, pods []*projector.Pod) []string {
	reasons := make([]string, len(pods))
	known := likePods[string]{}
	for i, pod := range pods {
		reason, found := known.get(pod)
		if !found {
			reason = m.whyPending(ctx, pod)
			known.put(pod, reason)
		}
		reasons[i] = reason
	}
	return reasons
}

func (m *Model) whyPending(ctx context.Context, pod *projector.Pod) string {
	switch {
	case isHeld(pod.Value):
		return heldReason
	case pod.Last.Seq != 0 && !m.core.InTrial():
		return pod.Reason()
	case !m.forFit && m.core.Gate(pod.Key) != "":
		return m.core.Gate(pod.Key)
	}
	if group := m.core.GroupOf(pod.Key); !group.IsZero() {
		return m.whyGroupWaits(ctx, group)
	}
	d := m.decide(ctx, pod.Key)
	if d != nil {
		return d.Message
	}
	return ""
}

// likePods remembers a value for the last pod of each spec. It gives the value to a pod that no built-in rule can tell from that one.
type likePods[V any] map[*projector.Spec]likePod[V]

type likePod[V any] struct {
	pod   *projector.Pod
	value V
}

func (l likePods[V]) get(pod *projector.Pod) (V, bool) {
	last, found := l[pod.Spec]
	found = found && last.pod.Group == pod.Group && last.pod.Namespace == pod.Namespace && maps.Equal(last.pod.Value.Labels, pod.Value.Labels)
	return last.value, found && pod.Nominated == "" && !HasOwnClaims(pod.Value)
}

func (l likePods[V]) put(pod *projector.Pod, value V) {
	if pod.Nominated == "" {
		l[pod.Spec] = likePod[V]{pod: pod, value: value}
	}
}
