package simulate

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// The kinds of workload whose controllers the model knows.
const (
	kindPod                   = "Pod"  // a pod with no controller
	kindMirror                = "Node" // a kubelet's static pods
	kindDeployment            = "Deployment"
	kindReplicaSet            = "ReplicaSet"
	kindReplicationController = "ReplicationController"
	kindStatefulSet           = "StatefulSet"
	kindDaemonSet             = "DaemonSet"
	kindJob                   = "Job"
)

// Workload is a pod's Deployment, or else its controller. A pod that has neither is a workload of the kind Pod.
type Workload struct {
	Kind string `json:"kind"`
	eventlog.Key
}

// String is such as "Deployment shop/web".
func (w Workload) String() string { return w.Kind + " " + w.Key.String() }

// Compare orders workloads by namespace, name and kind.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(w.Key.Compare(other.Key), strings.Compare(w.Kind, other.Kind))
}

// TiedToNode reports whether the workload's pods are of no use on any node but their own.
func (w Workload) TiedToNode() bool { return w.Kind == kindDaemonSet || w.Kind == kindMirror }

// WorkloadOf returns a pod's workload. It goes by names, since neither the Deployment nor the ReplicaSet need be recorded.
func (s *Scratch) WorkloadOf(pod *corev1.Pod) Workload {
	named := func(kind, name string) Workload {
		return Workload{Kind: kind, Key: eventlog.Key{Namespace: pod.Namespace, Name: name}}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case isMirror:
		return named(kindMirror, pod.Spec.NodeName)
	case owner == nil:
		return named(kindPod, pod.Name)
	case owner.Kind != kindReplicaSet:
		return named(owner.Kind, owner.Name)
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
		return named(kindDeployment, name)
	}
	set := projector.Find[*appsv1.ReplicaSet](s.state, eventlog.KindReplicaSet, pod.Namespace, owner.Name)
	if set != nil {
		deployment := metav1.GetControllerOfNoCopy(set)
		if deployment != nil && deployment.Kind == kindDeployment {
			return named(kindDeployment, deployment.Name)
		}
	}
	return named(kindReplicaSet, owner.Name)
}

// controllerName is that of the pod's own controller, which for a Deployment is a ReplicaSet. It is empty if there is none.
func controllerName(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil {
		return owner.Name
	}
	return ""
}

// compareOrdinals orders a StatefulSet's pods, whose names differ only in a number at the end.
func compareOrdinals(a, b eventlog.Key) int {
	return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), strings.Compare(a.Name, b.Name))
}

// Count says how a workload's pods stand. Those that are being deleted, or are on a node that is lost, are left out.
type Count struct {
	Placed  int `json:"placed"`
	Pending int `json:"pending"`
	// NotCreated counts the pods that the controller will create only once others are ready.
	NotCreated int `json:"notCreated"`
}

// Count counts a workload's pods.
func (m *Model) Count(w Workload) Count { return m.count(m.PodsOf(w)) }

func (m *Model) count(pods []*projector.Pod) (count Count) {
	for _, pod := range pods {
		switch {
		case pod.Terminating():
		case isHeld(pod.Value):
			count.NotCreated++
		case pod.Pending():
			count.Pending++
		case !isUnreachable(m.state.Node(pod.Node())):
			count.Placed++
		}
	}
	return count
}

// PodsOf returns a workload's pods that have not finished, by name.
func (m *Model) PodsOf(w Workload) []*projector.Pod {
	if w.Kind != kindPod {
		return m.sortedPods(m.indexed().family(w).pods)
	}
	pod := m.state.Pod(w.Key)
	if pod != nil && !pod.Finished() {
		return []*projector.Pod{pod}
	}
	return nil
}
