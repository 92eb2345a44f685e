package match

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

// AffectsDefaultSelector reports whether objects of a kind can change a DefaultSelector.
func AffectsDefaultSelector(kind eventlog.Kind) bool {
	return kind == eventlog.KindService || kind == eventlog.KindReplicaSet ||
		kind == eventlog.KindReplicationController || kind == eventlog.KindStatefulSet
}

// DefaultSelector selects the pods that are spread together with one that has no constraints of its own: those
// that its Services and its controller all select. It is false if the pod has neither.
func DefaultSelector(c *cluster.Cluster, pod *cluster.Pod) (*labelindex.Selector, bool) {
	ofController := controllerSelector(c, pod)
	set := labels.Set{}
	if c.State.Len(eventlog.KindService) > 0 {
		for selector := range servicesOf(c).selectors.Matching(pod.Namespace, pod.Cohort.Labels) {
			maps.Copy(set, selector)
		}
	}
	if len(set) == 0 {
		return ofController, ofController != nil
	}
	merged := labels.SelectorFromValidatedSet(set)
	if ofController != nil {
		requirements, _ := ofController.Requirements()
		merged = merged.Add(requirements...)
	}
	return labelindex.NewSelector(merged), true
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

// controllerSelector returns nil unless the pod has a known controller whose selector has some requirement.
func controllerSelector(c *cluster.Cluster, pod *cluster.Pod) *labelindex.Selector {
	owner := metav1.GetControllerOfNoCopy(pod.Value)
	if owner == nil {
		return nil
	}
	var kind eventlog.Kind
	switch owner.APIVersion + " " + owner.Kind {
	case "v1 ReplicationController":
		kind = eventlog.KindReplicationController
	case "apps/v1 ReplicaSet":
		kind = eventlog.KindReplicaSet
	case "apps/v1 StatefulSet":
		kind = eventlog.KindStatefulSet
	default:
		return nil
	}
	controller := c.State.Get(kind, eventlog.Key{Namespace: pod.Namespace, Name: owner.Name})
	if controller == nil {
		return nil
	}
	return cluster.ParseObject(c, controller, func() *labelindex.Selector { return parseSelector(controller.Value) })
}

func parseSelector(controller eventlog.Object) *labelindex.Selector {
	var stated *metav1.LabelSelector
	switch o := controller.(type) {
	case *corev1.ReplicationController:
		stated = &metav1.LabelSelector{MatchLabels: o.Spec.Selector}
	case *appsv1.ReplicaSet:
		stated = o.Spec.Selector
	case *appsv1.StatefulSet:
		stated = o.Spec.Selector
	}
	selector, err := metav1.LabelSelectorAsSelector(stated)
	if stated == nil || err != nil || selector.Empty() {
		return nil
	}
	return labelindex.NewSelector(selector)
}
