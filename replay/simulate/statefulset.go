package simulate

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

func isOrdered(set *appsv1.StatefulSet) bool {
	return set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// holdsReplacement reports whether a workload's new pods wait for the lower ordinals, as under OrderedReady.
func (m *Model) holdsReplacement(w Workload) bool {
	if w.Kind != kindStatefulSet {
		return false
	}
	m.indexed()
	set := projector.As[*appsv1.StatefulSet](m.state.Get(eventlog.KindStatefulSet, w.Key))
	if set == nil || set.Spec.Replicas == nil && set.Spec.PodManagementPolicy == "" {
		m.assumed.Insert(assumeOrdered)
		return true
	}
	return isOrdered(set)
}

// releaseOrdinals creates the next pod of each StatefulSet whose lower ordinals are all ready.
func (m *Model) releaseOrdinals() {
	for _, w := range takeAll(m.index.statefulSets) {
		f := m.index.family(w)
		if len(f.held) > 0 && !f.hasUnreadyBelow(f.held[0]) {
			m.release(f.held[0])
		}
	}
}

func (f *family) hasUnreadyBelow(pod eventlog.Key) bool {
	for other := range f.unready {
		if compareOrdinals(other, pod) < 0 {
			return true
		}
	}
	return false
}
