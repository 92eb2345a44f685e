package simulate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// AddNodes adds nodes, each with the pods that the DaemonSets would give it.
func (m *Model) AddNodes(nodes ...*corev1.Node) {
	for _, node := range nodes {
		m.Put(node)
	}
	m.AddDaemonPods(nodes...)
}

// AddDaemonPods gives new nodes the pods that they lack. A real node runs these before it is ready for any others.
// Each is nominated for its node, which keeps that room from the pods that are ahead of it in the queue.
func (m *Model) AddDaemonPods(nodes ...*corev1.Node) {
	if len(nodes) == 0 {
		return
	}
	daemonSets := m.daemonSets()
	var classes []eventlog.Object
	for _, kind := range []eventlog.Kind{eventlog.KindPriorityClass, eventlog.KindRuntimeClass} {
		for class := range m.state.Objects(kind) {
			classes = append(classes, class.Value())
		}
	}
	for _, node := range nodes {
		present := sets.New[Workload]()
		for key := range m.index.byNode[node.Name] {
			present.Insert(m.index.pods[key].workload)
		}
		for _, set := range daemonSets {
			if !present.Has(Workload{Kind: kindDaemonSet, Key: eventlog.KeyOf(set)}) {
				m.addDaemonPod(set, node, classes)
			}
		}
	}
}

func (m *Model) addDaemonPod(set *appsv1.DaemonSet, node *corev1.Node, classes []eventlog.Object) {
	pod, err := manifest.DaemonPod(set, node, classes)
	if err != nil {
		m.assumed.Insert(assumeDaemonRefused)
	} else if pod != nil {
		m.Put(m.schedulable(nominated(pod, node.Name)))
	}
}

func nominated(pod *corev1.Pod, node string) *corev1.Pod {
	changed := *pod
	changed.Status.NominatedNodeName = node
	return &changed
}

// daemonSets returns those of the state, and those that only their pods tell of.
func (m *Model) daemonSets() (all []*appsv1.DaemonSet) {
	for set := range m.state.Objects(eventlog.KindDaemonSet) {
		all = append(all, projector.As[*appsv1.DaemonSet](set))
	}
	var unrecorded []Workload
	for w, f := range m.indexed().families {
		if w.Kind == kindDaemonSet && len(f.pods) > 0 && m.state.Get(eventlog.KindDaemonSet, w.Key) == nil {
			unrecorded = append(unrecorded, w)
		}
	}
	slices.SortFunc(unrecorded, Workload.Compare)
	for _, w := range unrecorded {
		m.assumed.Insert(assumeInferredDaemonSets)
		first := slices.MinFunc(slices.Collect(maps.Keys(m.index.families[w].pods)), eventlog.Key.Compare)
		all = append(all, daemonSetOf(m.state.Pod(first).Value))
	}
	return all
}

// daemonSetOf infers a DaemonSet from one of its pods. The node affinity is lost, since the controller has replaced it by a name.
func daemonSetOf(pod *corev1.Pod) *appsv1.DaemonSet {
	owner := metav1.GetControllerOfNoCopy(pod)
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID}}
	set.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	set.Spec.Template.Spec.NodeName = ""
	set.Spec.Template.Spec.Affinity = withNodeRequired(pod.Spec.Affinity, nil)
	return set
}
