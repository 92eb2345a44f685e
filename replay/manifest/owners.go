package manifest

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

func ownersOf(object eventlog.Object) (owners []identity) {
	for _, owner := range object.GetOwnerReferences() {
		owners = append(owners, identityOf(owner.Kind, object.GetNamespace(), owner.Name))
		// The ReplicaSet between a Deployment and its pods may be missing.
		if name, ok := strings.CutSuffix(owner.Name, "-"+object.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			owners = append(owners, identityOf(kindDeployment, object.GetNamespace(), name))
		}
	}
	return owners
}

// podsAndWorkloads are the kinds through which an owner comes to have pods.
var podsAndWorkloads = []string{kindPod, kindReplicaSet, kindDeployment, kindDaemonSet, kindJob, kindStatefulSet, "ReplicationController"}

// ownersIn finds the objects whose pods or workloads are among the entries, as in a dump of a cluster.
func ownersIn(entries []*entry) map[identity]bool {
	owners := map[identity]bool{}
	for _, e := range entries {
		if slices.Contains(podsAndWorkloads, e.kind) {
			for _, owner := range ownersOf(e.object) {
				owners[owner] = true
			}
		}
	}
	return owners
}

// hasItsPods is for an owner that may have no pods at present, or has them through other owners. A dump shows all that it has.
func (a *admission) hasItsPods(e *entry) bool { return a.owners[e.id()] || e.fromServer && a.isDump }

// livePods groups by workload the pods that its controller would count as replicas.
func livePods(cluster []eventlog.Object) map[identity][]*corev1.Pod {
	live := map[identity][]*corev1.Pod{}
	for _, object := range cluster {
		pod, ok := object.(*corev1.Pod)
		if ok && pod.DeletionTimestamp == nil && !trim.IsFinished(pod) {
			for _, owner := range ownersOf(pod) {
				live[owner] = append(live[owner], pod)
			}
		}
	}
	return live
}

// keepLiveReplicas gives a workload that states no replicas the number that it has in the cluster, as kubectl apply leaves it.
func (a *admission) keepLiveReplicas(entries []*entry) {
	for _, e := range entries {
		stated := replicasOf(e.object)
		if stated == nil || *stated != nil || e.fromServer {
			continue
		}
		if live := replicasOf(a.cluster[e.id()]); live != nil && *live != nil {
			*stated = *live
		} else if pods := a.live[e.id()]; len(pods) > 0 {
			*stated = new(int32(len(pods)))
		}
	}
}
