package incident

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// The kinds of workload that need a rule of their own.
const (
	kindPod         = "Pod"
	kindNode        = "Node"
	kindDeployment  = "Deployment"
	kindReplicaSet  = "ReplicaSet"
	kindStatefulSet = "StatefulSet"
	kindDaemonSet   = "DaemonSet"
	kindPodGroup    = "PodGroup"
)

// Workload is what people call a group of pods: their Deployment, or else their controller. A pod without one is its own.
type Workload struct {
	Kind string `json:"kind"`
	eventlog.Key
}

// workloadOf reads only the pod, since an older log holds no Deployments.
func workloadOf(pod *corev1.Pod) Workload {
	w := Workload{Kind: kindPod, Key: eventlog.KeyOf(pod)}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == kindNode {
		return w
	}
	w.Kind = owner.Kind
	w.Name = owner.Name
	dash := strings.LastIndexByte(owner.Name, '-')
	if owner.Kind == kindReplicaSet && dash > 0 && owner.Name[dash+1:] == pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] {
		w.Kind = kindDeployment
		w.Name = owner.Name[:dash]
	}
	return w
}

// workloadOfSet returns the workload to which a ReplicaSet's pods belong.
func workloadOfSet(set *appsv1.ReplicaSet) Workload {
	owner := metav1.GetControllerOfNoCopy(set)
	if owner != nil && owner.Kind == kindDeployment {
		return Workload{Kind: kindDeployment, Key: eventlog.Key{Namespace: set.Namespace, Name: owner.Name}}
	}
	return Workload{Kind: kindReplicaSet, Key: eventlog.KeyOf(set)}
}

// staysWithNode reports whether a pod belongs to its node, as a DaemonSet's or a static pod does, so that no drain moves it.
func staysWithNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == kindDaemonSet || owner.Kind == kindNode)
}
