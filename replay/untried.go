package replay

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// untriedPods follows the pending pods that have had no decision, Answer or Deferral yet. While such a pod is ready,
// no less important pod may be tried. Pods that were already pending where the log starts are not followed,
// because they may have been tried before it.
type untriedPods struct {
	core            *scheduler.Core
	byKey           map[eventlog.Key]untriedPod
	readyByPriority map[int32]int
}

type untriedPod struct {
	ready    bool
	priority int32
	// inherited marks a pod that was pending where the section starts. Only the history knows whether it is untried.
	inherited bool
}

func newUntriedPods(core *scheduler.Core) untriedPods {
	return untriedPods{core: core, byKey: map[eventlog.Key]untriedPod{}, readyByPriority: map[int32]int{}}
}

// inheritPending follows every pod that is pending now, and returns a copy of what it found.
func (u *untriedPods) inheritPending() map[eventlog.Key]untriedPod {
	for pod := range u.core.State().Pods() {
		u.update(pod.Key, true)
	}
	return maps.Clone(u.byKey)
}

// allIn reports whether the next section has inherited each of these pods, and agrees on whether it is ready.
func (u *untriedPods) allIn(inherited map[eventlog.Key]untriedPod) bool {
	for key, pod := range u.byKey {
		pod.inherited = true
		if inherited[key] != pod {
			return false
		}
	}
	return true
}

// follow takes an event that has just been folded.
func (u *untriedPods) follow(e eventlog.Event) {
	switch body := e.Body.(type) {
	case *eventlog.Observed:
		if body.Kind == eventlog.KindDeviceClass {
			u.updateAll() // the class may serve a pod's extended resource, and that pod must then ask for devices
		}
		if body.Kind != eventlog.KindPod {
			return
		}
		pod, followed := u.byKey[body.Key]
		if body.Op == eventlog.OpAdded {
			u.update(body.Key, false)
		} else if followed {
			u.update(body.Key, pod.inherited)
		}
	case *eventlog.Synced:
		// The Epoch before it may have changed the profiles.
		u.updateAll()
	case *eventlog.Pause:
		for key, pod := range u.byKey {
			if key.Namespace == body.Namespace {
				u.update(key, pod.inherited)
			}
		}
	case *eventlog.Decision:
		u.forget(body.Pod.Key)
	case *eventlog.Deferral:
		u.forget(body.Pod.Key)
	case *eventlog.Answer:
		u.forget(body.Pod.Key)
	}
}

func (u *untriedPods) updateAll() {
	for key, pod := range u.byKey {
		u.update(key, pod.inherited)
	}
}

// update looks at a pod again, and follows it if it is pending.
func (u *untriedPods) update(key eventlog.Key, inherited bool) {
	state := u.core.State()
	stored := state.Pod(key)
	if stored == nil || !stored.Pending() {
		u.forget(key)
		return
	}
	u.uncount(u.byKey[key])
	pod := untriedPod{priority: corev1.PodPriority(stored.Value), inherited: inherited}
	pod.ready = state.Synced() && state.Paused(key.Namespace) == nil && u.core.Readiness(key) == scheduler.Ready
	if pod.ready {
		u.readyByPriority[pod.priority]++
	}
	u.byKey[key] = pod
}

func (u *untriedPods) forget(key eventlog.Key) {
	u.uncount(u.byKey[key])
	delete(u.byKey, key)
}

func (u *untriedPods) uncount(pod untriedPod) {
	if !pod.ready {
		return
	}
	u.readyByPriority[pod.priority]--
	if u.readyByPriority[pod.priority] == 0 {
		delete(u.readyByPriority, pod.priority)
	}
}

// readyAbove returns the ready pods of more than a priority, the most important first.
func (u *untriedPods) readyAbove(priority int32) []eventlog.Key {
	highest := priority
	for other := range u.readyByPriority {
		highest = max(highest, other)
	}
	if highest == priority {
		return nil
	}
	var keys []eventlog.Key
	for key, pod := range u.byKey {
		if pod.ready && pod.priority > priority {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b eventlog.Key) int {
		return cmp.Or(cmp.Compare(u.byKey[b].priority, u.byKey[a].priority), a.Compare(b))
	})
	return keys
}

// checkTurn checks that a decision's pod could be tried, and that no untried pod should have gone first.
func (s *sectionVerifier) checkTurn(seq uint64, decision *eventlog.Decision) error {
	key := decision.Pod.Key
	if s.core.Readiness(key) == scheduler.NotReady {
		return wrongDecision(seq, decision, "%s was gated, being deleted or another scheduler's", key)
	}
	priority := corev1.PodPriority(s.core.State().Pod(key).Value)
	return s.checkNonePassedOver(seq, decision, key.String(), priority)
}

// checkNonePassedOver checks that no untried pod should have gone before a pod or a group. A member of a group
// counts only if its whole group was due.
func (s *sectionVerifier) checkNonePassedOver(seq uint64, recorded eventlog.Body, tried string, priority int32) error {
	due := map[eventlog.GroupKey]bool{}
	for _, passedKey := range s.pods.readyAbove(priority) {
		group := s.core.GroupOf(passedKey)
		if _, known := due[group]; !known {
			due[group] = group.IsZero() || s.core.GroupIsDue(group)
		}
		if !due[group] {
			continue
		}
		passed := s.pods.byKey[passedKey]
		problem := func() error {
			problem := problemAt(seq, "%s (priority %d) was tried while %s (priority %d) was ready and had not been",
				tried, priority, passedKey, passed.priority)
			problem.Recorded = recorded
			return problem
		}
		if !passed.inherited {
			return problem()
		}
		// If the pod was untried, verification ends here, and otherwise it need not be followed. So one check is enough.
		s.pods.forget(passedKey)
		err := s.checkInOrder(func(h *history) error {
			if h.untried[passedKey] {
				return problem()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
