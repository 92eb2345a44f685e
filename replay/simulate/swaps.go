package simulate

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// swaps is the rollout of a StatefulSet or a DaemonSet, in which each old pod has its own successor.
// A StatefulSet's successor has the same name, so it cannot wait in the state as a Deployment's does.
type swaps struct {
	workload Workload
	old      sets.Set[eventlog.Ref]
	next     []swap
	underWay []swap // those whose new pod is not ready yet
	limit    int    // of underWay
	surges   bool   // the old pod stays until the new one is ready
	inOrder  bool   // a swap begins only while all of the workload's pods are ready
}

type swap struct {
	old eventlog.Ref // zero if there is none
	new *corev1.Pod
}

func (s *swaps) add(old *projector.Pod, successor *corev1.Pod) {
	s.old.Insert(old.Ref)
	s.next = append(s.next, swap{old: old.Ref, new: successor})
}

// updateStatefulSet scales at once, and plans to replace the pods one at a time, from the highest ordinal down to the partition.
func (m *Model) updateStatefulSet(u *update, set *appsv1.StatefulSet) {
	strategy := set.Spec.UpdateStrategy
	u.rolls = u.rolls && strategy.Type != appsv1.OnDeleteStatefulSetStrategyType
	partition := int(ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0))
	u.swaps = &swaps{workload: u.Workload, old: sets.New[eventlog.Ref](), limit: 1, inOrder: isOrdered(set)}
	wanted := sets.New[eventlog.Key]()
	for index, pod := range u.pods {
		wanted.Insert(eventlog.KeyOf(pod))
		live := m.state.Pod(eventlog.KeyOf(pod))
		switch {
		case live == nil || live.Finished() || isHeld(live.Value):
			m.putSuccessor(pod, isOrdered(set))
		case u.rolls && index >= partition:
			u.swaps.add(live, pod)
		case u.rolls:
			m.assumed.Insert(assumeNoRollout)
		}
	}
	slices.Reverse(u.swaps.next)
	for _, pod := range m.PodsOf(u.Workload) {
		if !wanted.Has(pod.Key) {
			m.discard(pod)
		}
	}
}

// updateDaemonSet serves the nodes that have no pod at once, and plans to replace the other pods.
func (m *Model) updateDaemonSet(u *update, set *appsv1.DaemonSet) {
	strategy := set.Spec.UpdateStrategy
	u.rolls = u.rolls && strategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	limits := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	surge := scaled(limits.MaxSurge, intstr.FromInt32(0), u.wanted, true)
	u.swaps = &swaps{workload: u.Workload, old: sets.New[eventlog.Ref](), limit: surge, surges: surge > 0}
	if surge == 0 {
		u.swaps.limit = max(scaled(limits.MaxUnavailable, intstr.FromInt32(1), u.wanted, true), 1)
	}
	byNode := map[string]*projector.Pod{}
	for _, pod := range m.activePods(u.Workload) {
		byNode[manifest.DaemonNode(pod.Value)] = pod
	}
	for _, pod := range u.pods {
		node := manifest.DaemonNode(pod)
		live := byNode[node]
		delete(byNode, node)
		switch {
		case live == nil:
			m.beginSwap(u.swaps, swap{new: pod})
		case u.rolls && statusOf(live) != statusReady: // It is unavailable anyway, so it does not wait for its turn.
			m.discard(live)
			m.beginSwap(u.swaps, swap{new: pod})
		case u.rolls:
			u.swaps.add(live, pod)
		}
	}
	// A pod that only a new taint or cordon would keep off its node stays there, so only an update takes one away.
	for _, pod := range m.activePods(u.Workload) {
		if u.rolls && byNode[manifest.DaemonNode(pod.Value)] == pod {
			m.discard(pod)
		}
	}
}

func (m *Model) stepSwaps(s *swaps) {
	var unfinished []swap
	for _, one := range s.underWay {
		pod := m.state.Pod(eventlog.KeyOf(one.new))
		if pod != nil && statusOf(pod) != statusReady {
			unfinished = append(unfinished, one)
		} else if old := m.state.PodOf(one.old); old != nil {
			m.discard(old)
		}
	}
	s.underWay = unfinished
	for len(s.next) > 0 && len(s.underWay) < s.limit {
		f := m.index.family(s.workload)
		old := m.state.PodOf(s.next[0].old)
		neverLeaves := old != nil && isUnreachable(m.state.Node(old.Node()))
		if neverLeaves || s.inOrder && len(f.unready)+len(f.held) > 0 {
			return
		}
		m.beginSwap(s, s.next[0])
		s.next = s.next[1:]
	}
}

func (m *Model) beginSwap(s *swaps, one swap) {
	if s.workload.Kind == kindDaemonSet && m.state.Pod(eventlog.KeyOf(one.new)) != nil && !HasOwnClaims(one.new) {
		renamed := *one.new
		renamed.Name = m.newName(eventlog.KindPod, renamed.Namespace, s.workload.Name, m.newUID(renamed.UID))
		one.new = &renamed
	}
	old := m.state.PodOf(one.old)
	if old != nil && !s.surges && old.Key != eventlog.KeyOf(one.new) {
		m.discard(old)
	}
	m.putSuccessor(one.new, false)
	s.underWay = append(s.underWay, one)
}

// putSuccessor creates a pod from a manifest in the place of any pod of that name.
func (m *Model) putSuccessor(made *corev1.Pod, held bool) {
	pod := made
	old := m.state.Pod(eventlog.KeyOf(made))
	if old != nil {
		previous := old.Value
		m.Remove(old.Ref)
		pod = &corev1.Pod{ObjectMeta: made.ObjectMeta, Spec: made.Spec, Status: corev1.PodStatus{Phase: made.Status.Phase, QOSClass: made.Status.QOSClass}}
		pod.UID = m.newUID(made.UID)
		pod.CreationTimestamp = metav1.NewTime(m.Now)
		m.copyOwnClaims(made, pod)
		m.deleteOwnClaims(previous)
	}
	m.Put(m.schedulable(withHold(pod, held)))
}
