package simulate

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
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

// mostMissingOrdinals bounds what one number in the input can make the model create.
const mostMissingOrdinals = 10_000

// AddMissingOrdinals adds, held, the pods that StatefulSets have not created because a lower ordinal is not ready.
// It is for the start of a simulation that no recorded history follows.
func (m *Model) AddMissingOrdinals() {
	allowed := mostMissingOrdinals
	for object := range m.state.Objects(eventlog.KindStatefulSet) {
		set := projector.As[*appsv1.StatefulSet](object)
		if !isOrdered(set) {
			continue
		}
		start := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
		var awaited *corev1.Pod
		for index := 0; index < int(ptr.Deref(set.Spec.Replicas, 0)) && allowed > 0; index++ {
			ordinal := strconv.Itoa(start + index)
			pod := m.state.Pod(eventlog.Key{Namespace: set.Namespace, Name: set.Name + "-" + ordinal})
			if pod == nil && awaited == nil {
				break
			}
			if pod == nil {
				m.indexed()
				m.createOrdinal(awaited, set.Name, ordinal)
				allowed--
			} else if awaited == nil && statusOf(pod) != statusReady && controllerName(pod.Value) == set.Name {
				awaited = pod.Value
			}
		}
	}
}

// createOrdinal makes a StatefulSet's pod from a sibling, with the name, labels and claims of its own ordinal.
func (m *Model) createOrdinal(sibling *corev1.Pod, set, ordinal string) {
	like, claims := manifest.OrdinalLike(sibling, set, ordinal)
	for _, names := range claims {
		old := m.volumeClaim(sibling.Namespace, names.Sibling)
		if old != nil && m.volumeClaim(sibling.Namespace, names.Own) == nil {
			m.copyVolumeClaim(old, metav1.ObjectMeta{Namespace: old.Namespace, Name: names.Own, UID: m.newUID(old.UID), Labels: old.Labels})
		}
	}
	name := like.Name
	like.Name = sibling.Name // The sibling's own claims, which are copied, go by its name.
	m.assumed.Insert(assumeCopies)
	m.createNamed(like, name, true)
}
