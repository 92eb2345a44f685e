package simulate

import (
	"context"

	"github.com/berth-scheduler/berth/projector"
)

// Progress is how far a workload has come towards what its manifest asks for. The count is of the pods that are up to date.
type Progress struct {
	Workload
	Wanted int `json:"wanted"`
	Count
	// Rollout says that the manifest changes a live workload's template. Old counts the pods that it has not replaced.
	Rollout bool `json:"rollout,omitempty"`
	Old     int  `json:"old,omitempty"`
	// Stuck says that the rollout cannot finish.
	Stuck bool `json:"stuck,omitempty"`
	// Reason is why the first of its pending pods has no node.
	Reason string `json:"reason,omitempty"`

	pods []*projector.Pod // those that are up to date
}

// Done reports whether the workload has all its pods on nodes, and no others.
func (p *Progress) Done() bool { return p.Placed >= p.Wanted && p.Old == 0 }

// Progress reports on each workload, in the order of the manifests.
func (a *Applied) Progress(ctx context.Context) []Progress {
	return a.model.withReasons(ctx, a.progress())
}

func (a *Applied) progress() []Progress {
	var all []Progress
	for _, u := range a.updates {
		p := Progress{Workload: u.Workload, Wanted: u.wanted, Rollout: u.rolls}
		isOld := a.model.oldPodTest(u)
		for _, pod := range a.model.PodsOf(u.Workload) {
			switch {
			case pod.Terminating():
			case isOld(pod):
				p.Old++
			default:
				p.pods = append(p.pods, pod)
			}
		}
		all = append(all, a.model.withCounts(p))
	}
	return all
}

func (m *Model) oldPodTest(u *update) func(*projector.Pod) bool {
	switch {
	case u.swaps != nil:
		return func(pod *projector.Pod) bool { return u.swaps.old.Has(pod.Ref) }
	case u.rolls && u.Kind == kindDeployment:
		return func(pod *projector.Pod) bool { return controllerName(pod.Value) != u.current }
	}
	return func(*projector.Pod) bool { return false }
}

func (m *Model) withCounts(p Progress) Progress {
	p.Count = m.count(p.pods)
	p.Stuck = p.Rollout && !p.Done()
	p.NotCreated = max(p.Wanted-p.Placed-p.Pending, 0)
	return p
}

func (m *Model) withReasons(ctx context.Context, all []Progress) []Progress {
	for i := range all {
		pod := all[i].firstPending()
		if pod != nil {
			all[i].Reason = m.whyPending(ctx, pod)
		}
	}
	return all
}

func (p *Progress) firstPending() *projector.Pod {
	for _, pod := range p.pods {
		if pod.Pending() && !isHeld(pod.Value) {
			return pod
		}
	}
	return nil
}
