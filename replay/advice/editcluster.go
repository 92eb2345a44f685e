package advice

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/scheduler"
)

// apply makes one change on the scratch.
func (s *search) apply(c *Change) {
	switch c.Action {
	case RestoreNodes:
		for _, name := range c.Nodes {
			s.scratch.Put(inService(s.state.Node(name)))
		}
	case AddNode:
		s.addNode(s.state.Node(c.Nodes[0]), NewNode)
	case AddNodes:
		for i := range c.Count {
			s.addNode(s.state.Node(c.Nodes[0]), fmt.Sprintf("(new node %d)", i+1))
		}
	case LowerMinimum:
		s.setMinimum(c.Count)
	case GrowNode:
		s.scratch.Put(grown(s.state.Node(c.Nodes[0]), c.Resources))
	case RemovePods, StopOldPod:
		for _, key := range c.Pods {
			s.removePod(key)
		}
	case BindClaim:
		s.bindClaim(c.Claim)
	default:
		for _, member := range s.likeMembers() {
			pod := member.Value.DeepCopy()
			podEdits[c.Action](&pod.Spec, c)
			s.scratch.Put(pod)
		}
	}
}

// inService returns a copy of a node that is ready and uncordoned, and has no lifecycle taint.
func inService(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return scheduler.IsLifecycleTaint(t.Key) })
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

func grown(node *corev1.Node, more corev1.ResourceList) *corev1.Node {
	node = node.DeepCopy()
	for name, amount := range more {
		size := node.Status.Allocatable[name]
		size.Add(amount)
		node.Status.Allocatable[name] = size
	}
	return node
}

// addNode adds a copy of a node with all that a node brings along: its DaemonSets' pods, its volume limits and its devices.
func (s *search) addNode(like *corev1.Node, name string) {
	node := inService(like)
	if _, has := node.Labels[corev1.LabelHostname]; has {
		node.Labels[corev1.LabelHostname] = name
	}
	s.putAs(name, node)
	daemons := s.podsWhere(func(pod *projector.Pod) bool {
		return pod.Node() == like.Name && isDaemon(pod.Value) && !pod.Terminating()
	})
	for _, daemon := range daemons {
		pod := daemon.Value.DeepCopy()
		pod.Spec.NodeName = name
		s.putAs(pod.Name+name, pod)
	}
	if drivers := projector.Find[*storagev1.CSINode](s.state, eventlog.KindCSINode, "", like.Name); drivers != nil {
		s.putAs(name, drivers.DeepCopy())
	}
	for _, object := range slices.Collect(s.state.Objects(eventlog.KindResourceSlice)) {
		if slice := projector.As[*resourcev1.ResourceSlice](object); slice.Spec.NodeName != nil && *slice.Spec.NodeName == like.Name {
			slice = slice.DeepCopy()
			slice.Spec.NodeName = new(name)
			slice.Spec.Pool.Name += name
			s.putAs(slice.Name+name, slice)
		}
	}
}

// putAs adds an object under a name that no real one has.
func (s *search) putAs(name string, object eventlog.Object) {
	object.SetName(name)
	object.SetUID(types.UID(object.GetNamespace() + "/" + name))
	s.scratch.Put(object)
}

// removePod also frees the pod's devices, and detaches its volumes from its node.
func (s *search) removePod(key eventlog.Key) {
	pod := s.state.Pod(key)
	if pod == nil {
		return
	}
	var volumes []string
	for _, name := range journal.VolumeClaims(pod.Value) {
		if claim := projector.Find[*corev1.PersistentVolumeClaim](s.state, eventlog.KindPersistentVolumeClaim, key.Namespace, name); claim != nil {
			volumes = append(volumes, claim.Spec.VolumeName)
		}
	}
	node := pod.Node()
	s.scratch.Remove(pod.Ref)
	if len(volumes) == 0 {
		return
	}
	for _, object := range slices.Collect(s.state.Objects(eventlog.KindVolumeAttachment)) {
		spec := &projector.As[*storagev1.VolumeAttachment](object).Spec
		if name := spec.Source.PersistentVolumeName; spec.NodeName == node && name != nil && slices.Contains(volumes, *name) {
			s.scratch.Delete(eventlog.KindVolumeAttachment, object.Key)
		}
	}
}

func (s *search) bindClaim(name string) {
	claim := projector.Find[*corev1.PersistentVolumeClaim](s.state, eventlog.KindPersistentVolumeClaim, s.pod.Namespace, name).DeepCopy()
	if claim == nil {
		// The claim of an ephemeral volume must belong to its pod, and any other may.
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: s.pod.Name, UID: s.pod.UID, Controller: new(true)}
		claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
			Namespace: s.pod.Namespace, Name: name, UID: types.UID("new claim " + name), OwnerReferences: []metav1.OwnerReference{owner},
		}}
	}
	claim.Spec.VolumeName = "(new volume for " + name + ")"
	claim.Status.Phase = corev1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	ref := &corev1.ObjectReference{Namespace: claim.Namespace, Name: name, UID: claim.UID}
	s.putAs(claim.Spec.VolumeName, &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{ClaimRef: ref}})
	s.scratch.Put(claim)
}
