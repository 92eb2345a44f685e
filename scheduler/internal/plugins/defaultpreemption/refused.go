package defaultpreemption

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Refusals are the victims that admission did not let one preemptor delete, with the latest refusal last.
type Refusals []eventlog.Ref

// risk ranks how likely a pod's deletion is to be refused. It is 0 for most pods, and 1 in a namespace that has seen a
// refusal, since webhooks tend to cover namespaces. For a pod that was refused it is higher, and highest for the
// latest, so a preemptor that has only such victims tries them in turn.
func (r Refusals) risk(pod *cluster.Pod) int32 {
	var risk int32
	for i, refused := range r {
		if refused == pod.Ref {
			return int32(2 + i)
		}
		if refused.Namespace == pod.Namespace {
			risk = 1
		}
	}
	return risk
}

// RiskiestFirst returns the pods with those first whose deletion is most likely to be refused, and otherwise in their order.
func (r Refusals) RiskiestFirst(pods []*cluster.Pod) []*cluster.Pod {
	if len(r) == 0 {
		return pods
	}
	sorted := slices.Clone(pods)
	slices.SortStableFunc(sorted, func(a, b *cluster.Pod) int { return cmp.Compare(r.risk(b), r.risk(a)) })
	return sorted
}
