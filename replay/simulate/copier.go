package simulate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

// Copier adds copies of the pods of some manifests, beside any that the cluster has of the same workloads.
type Copier struct {
	// Pods are those of the manifests, but for DaemonSets'. They are not added themselves.
	Pods []*corev1.Pod
	// NeverPreempts keeps the copies from preempting.
	NeverPreempts bool

	model  *Model
	groups map[eventlog.GroupKey]eventlog.Object
	copies int
}

// NewCopier takes objects from [manifest.Set.Admit]. It adds what their pods need and the cluster lacks.
func (m *Model) NewCopier(objects []eventlog.Object) *Copier {
	c := &Copier{model: m, groups: map[eventlog.GroupKey]eventlog.Object{}}
	var nodes []*corev1.Node
	for _, object := range objects {
		kind, _ := eventlog.KindOf(object)
		key := eventlog.KeyOf(object)
		pod, isPod := object.(*corev1.Pod)
		switch {
		case isPod && !m.WorkloadOf(pod).TiedToNode():
			c.Pods = append(c.Pods, m.withLiveController(pod))
		case kind.IsGroup():
			c.groups[eventlog.GroupKey{Kind: kind, Key: key}] = object
		case !isPod && m.state.Get(kind, key) == nil:
			m.Put(object)
			if node, isNode := object.(*corev1.Node); isNode {
				nodes = append(nodes, node)
			}
		}
	}
	m.AddDaemonPods(nodes...)
	return c
}

// withLiveController gives a pod to the ReplicaSet that its Deployment has in the cluster, or the copies would start a rollout.
func (m *Model) withLiveController(pod *corev1.Pod) *corev1.Pod {
	w := m.WorkloadOf(pod)
	live := m.PodsOf(w)
	if w.Kind != kindDeployment || len(live) == 0 {
		return pod
	}
	adopted := pod.DeepCopy()
	adopted.OwnerReferences = live[0].Value.OwnerReferences
	metav1.SetMetaDataLabel(&adopted.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, RevisionHash(live[0].Value))
	return adopted
}

// Add creates one pending copy of each pod, with copies of their groups and of the claims that are theirs alone.
func (c *Copier) Add(pods []*corev1.Pod) (added []eventlog.Ref) {
	m := c.model
	c.copies++
	suffix := "-copy-" + strconv.Itoa(c.copies)
	for _, like := range pods {
		pod := m.PendingCopy(like)
		pod.Name += suffix
		pod.ResourceVersion = ""
		if c.NeverPreempts {
			pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		}
		c.joinCopiedGroup(pod, suffix)
		m.copyOwnClaims(like, pod)
		m.copyStatefulClaims(like, pod, suffix)
		m.Put(pod)
		added = append(added, eventlog.RefOf(pod))
	}
	return added
}

// joinCopiedGroup moves a pod to the copy of its group, which the first member creates.
func (c *Copier) joinCopiedGroup(pod *corev1.Pod, suffix string) {
	key := eventlog.GroupOf(pod)
	if key.IsZero() {
		return
	}
	original := c.groups[key]
	if original == nil {
		original = c.model.find(key.Kind, key.Key)
	}
	key.Name += suffix
	switch key.Kind {
	case eventlog.KindCoschedulingPodGroup:
		pod.Labels = maps.Clone(pod.Labels)
		pod.Labels[podgroup.CoschedulingLabel] = key.Name
	case eventlog.KindVolcanoPodGroup:
		pod.Annotations = maps.Clone(pod.Annotations)
		pod.Annotations[podgroup.VolcanoAnnotation] = key.Name
	default:
		pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &key.Name}
	}
	if original == nil || c.model.state.Get(key.Kind, key.Key) != nil {
		return
	}
	group, _ := original.DeepCopyObject().(eventlog.Object)
	group.SetName(key.Name)
	group.SetUID(c.model.newUID(original.GetUID()))
	if builtIn, ok := group.(*schedulingv1beta1.PodGroup); ok && c.NeverPreempts {
		builtIn.Spec.PreemptionPolicy = new(schedulingv1beta1.PreemptNever)
	}
	c.model.Put(group)
}

// copyStatefulClaims gives a new pod its own copies of the claims that a StatefulSet made for another.
func (m *Model) copyStatefulClaims(from, to *corev1.Pod, suffix string) {
	if m.WorkloadOf(from).Kind != kindStatefulSet {
		return
	}
	to.Spec.Volumes = slices.Clone(to.Spec.Volumes)
	for i, v := range to.Spec.Volumes {
		if v.PersistentVolumeClaim == nil || !strings.HasSuffix(v.PersistentVolumeClaim.ClaimName, "-"+from.Name) {
			continue
		}
		old := m.volumeClaim(from.Namespace, v.PersistentVolumeClaim.ClaimName)
		if old != nil {
			m.copyVolumeClaim(old, metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name + suffix, UID: m.newUID(old.UID), Labels: old.Labels})
			to.Spec.Volumes[i].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: old.Name + suffix}
		}
	}
}
