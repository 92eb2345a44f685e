// Package peers finds the pods that a pod is spread against when it states no
// constraints: those of its Services and of its controller.
package peers

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Reads reports whether objects of a kind can change a Selector.
func Reads(kind eventlog.Kind) bool {
	return kind == eventlog.KindService || kind == eventlog.KindReplicaSet ||
		kind == eventlog.KindReplicationController || kind == eventlog.KindStatefulSet
}

// Selector selects the pod's peers. It is false if the pod has none to speak of.
func Selector(c *cluster.Cluster, pod *cluster.Pod) (cluster.Selector, bool) {
	set, expressions := labels.Set{}, controllerSelector(c.State, pod)
	if c.State.Len(eventlog.KindService) > 0 {
		for _, service := range services(c)[pod.Namespace] {
			if selects(service, pod.Cohort.Labels) {
				maps.Copy(set, service)
			}
		}
	}
	if len(set) == 0 && len(expressions) == 0 {
		return cluster.Selector{}, false
	}
	return cluster.NewSelector(labels.SelectorFromValidatedSet(set).Add(expressions...)), true
}

func selects(selector, set labels.Set) bool {
	for name, want := range selector {
		if value, ok := set[name]; !ok || value != want {
			return false
		}
	}
	return true
}

type serviceSelectors map[string][]labels.Set // by namespace

func services(c *cluster.Cluster) serviceSelectors {
	return cluster.Derive(c, "", func() serviceSelectors {
		all := serviceSelectors{}
		for object := range c.State.Objects(eventlog.KindService) {
			if selector := projector.As[*corev1.Service](object).Spec.Selector; len(selector) > 0 {
				all[object.Namespace] = append(all[object.Namespace], selector)
			}
		}
		return all
	}, eventlog.KindService)
}

func controllerSelector(state *projector.State, pod *cluster.Pod) labels.Requirements {
	owner := metav1.GetControllerOfNoCopy(pod.Value)
	if owner == nil {
		return nil
	}
	var stated *metav1.LabelSelector
	switch owner.APIVersion + " " + owner.Kind {
	case "v1 ReplicationController":
		if rc := projector.Find[*corev1.ReplicationController](state, eventlog.KindReplicationController, pod.Namespace, owner.Name); rc != nil {
			stated = &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
		}
	case "apps/v1 ReplicaSet":
		if set := projector.Find[*appsv1.ReplicaSet](state, eventlog.KindReplicaSet, pod.Namespace, owner.Name); set != nil {
			stated = set.Spec.Selector
		}
	case "apps/v1 StatefulSet":
		if set := projector.Find[*appsv1.StatefulSet](state, eventlog.KindStatefulSet, pod.Namespace, owner.Name); set != nil {
			stated = set.Spec.Selector
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(stated)
	if err != nil {
		return nil
	}
	requirements, _ := selector.Requirements()
	return requirements
}
