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
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

// Reads reports whether objects of a kind can change a Selector.
func Reads(kind eventlog.Kind) bool {
	return kind == eventlog.KindService || kind == eventlog.KindReplicaSet ||
		kind == eventlog.KindReplicationController || kind == eventlog.KindStatefulSet
}

// Selector selects the pod's peers. It is false if the pod has none to speak of.
func Selector(c *cluster.Cluster, pod *cluster.Pod) (*labelindex.Selector, bool) {
	set, expressions := labels.Set{}, controllerSelector(c.State, pod)
	if c.State.Len(eventlog.KindService) > 0 {
		for selector := range servicesOf(c).selectors.Matching(pod.Namespace, pod.Cohort.Labels) {
			maps.Copy(set, selector)
		}
	}
	if len(set) == 0 && len(expressions) == 0 {
		return nil, false
	}
	return labelindex.NewSelector(labels.SelectorFromValidatedSet(set).Add(expressions...)), true
}

// services finds the selectors of the Services that select a pod.
type services struct {
	selectors labelindex.Selectors[labels.Set]
	entries   map[eventlog.Key]*labelindex.Entry[labels.Set]
}

func servicesOf(c *cluster.Cluster) *services {
	return cluster.Follow(c, eventlog.KindService, func() *services {
		return &services{entries: map[eventlog.Key]*labelindex.Entry[labels.Set]{}}
	})
}

func (s *services) Update(key eventlog.Key, object *projector.Object) {
	if old := s.entries[key]; old != nil {
		s.selectors.Remove(old)
		delete(s.entries, key)
	}
	if service := projector.As[*corev1.Service](object); service != nil && len(service.Spec.Selector) > 0 {
		selector := labelindex.NewSelector(labels.SelectorFromValidatedSet(service.Spec.Selector))
		s.entries[key] = s.selectors.Add(service.Spec.Selector, selector, key.Namespace)
	}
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
