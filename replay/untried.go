package replay

import (
	"k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// untried follows the pods that were ready and had no answer yet. None of them may be passed over
// for a less important pod, unless its namespace is paused. Those that were pending where the log starts are given the benefit of the doubt.
type untried struct {
	core   *scheduler.Core
	fresh  map[eventlog.Key]turn
	counts map[int32]int // of the ready pods, by priority
}

type turn struct {
	ready    bool
	priority int32
}

func newUntried(core *scheduler.Core) untried {
	return untried{core, map[eventlog.Key]turn{}, map[int32]int{}}
}

func (u *untried) follow(e eventlog.Event) {
	switch body := e.Body.(type) {
	case *eventlog.Observed:
		if body.Kind != eventlog.KindPod {
			return
		}
		if t, fresh := u.fresh[body.Key]; fresh || body.Op == eventlog.OpAdded {
			u.review(body.Key, t)
		}
	case *eventlog.Synced: // the profiles may have changed
		for key, t := range u.fresh {
			u.review(key, t)
		}
	case *eventlog.Pause:
		for key, t := range u.fresh {
			if key.Namespace == body.Namespace {
				u.review(key, t)
			}
		}
	case *eventlog.Decision:
		u.forget(body.Pod.Key)
	case *eventlog.Answer:
		u.forget(body.Pod.Key)
	}
}

func (u *untried) review(key eventlog.Key, t turn) {
	pod := u.core.State().Pod(key)
	if pod == nil || !pod.Pending() {
		u.forget(key)
		return
	}
	u.uncount(t)
	state := u.core.State()
	t.ready = state.Synced() && state.Paused(key.Namespace) == nil && u.core.Readiness(key) == scheduler.Ready
	if t.ready {
		t.priority = corev1.PodPriority(pod.Value)
		u.counts[t.priority]++
	}
	u.fresh[key] = t
}

func (u *untried) forget(key eventlog.Key) {
	if t, fresh := u.fresh[key]; fresh {
		u.uncount(t)
		delete(u.fresh, key)
	}
}

func (u *untried) uncount(t turn) {
	if !t.ready {
		return
	}
	if u.counts[t.priority]--; u.counts[t.priority] == 0 {
		delete(u.counts, t.priority)
	}
}

// checkTurn finds fault with trying a pod now.
func (u *untried) checkTurn(seq uint64, key eventlog.Key) *Problem {
	if u.core.Readiness(key) == scheduler.NotReady {
		return problemAt(seq, "%s was gated, being deleted or another scheduler's", key)
	}
	own := corev1.PodPriority(u.core.State().Pod(key).Value)
	highest := own
	for priority := range u.counts {
		highest = max(highest, priority)
	}
	if highest == own {
		return nil
	}
	var passed eventlog.Key
	for other, t := range u.fresh {
		if t.ready && t.priority == highest && (passed.Name == "" || other.Compare(passed) < 0) {
			passed = other
		}
	}
	return problemAt(seq, "%s (priority %d) was tried while %s (priority %d) was ready and had not been", key, own, passed, highest)
}
