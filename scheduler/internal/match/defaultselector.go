package match

import (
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
//
// A Service mostly asks for nothing that the controller does not, and leaving that out saves building a new selector.
// verbatim keeps it, for a selector whose text an explanation quotes: that of an old decision must not change.
func DefaultSelector(c *cluster.Cluster, pod *cluster.Pod, verbatim bool) (*labelindex.Selector, bool) {
	ofController := controllerSelector(c, pod)
	if c.State.Len(eventlog.KindService) == 0 {
		return ofController, ofController != nil
	}
	further := labels.Set{}
	for service := range cluster.FollowSelectors(c, eventlog.KindService, parseService).Matching(pod.Namespace, pod.Cohort.Labels) {
		for _, wanted := range service {
			if verbatim || ofController == nil || !ofController.Requires(wanted.name, wanted.value) {
				further[wanted.name] = wanted.value
			}
		}
	}
	if len(further) == 0 {
		return ofController, ofController != nil
	}
	all := labels.SelectorFromValidatedSet(further)
	if ofController != nil {
		requirements, _ := ofController.Requirements()
		all = all.Add(requirements...)
	}
	return labelindex.NewSelector(all), true
}

type label struct{ name, value string }

func parseService(object *projector.Object) (list []label, _ *labelindex.Selector) {
	stated := projector.As[*corev1.Service](object).Spec.Selector
	if len(stated) == 0 {
		return nil, nil
	}
	for name, value := range stated {
		list = append(list, label{name: name, value: value})
	}
	return list, labelindex.NewSelector(labels.SelectorFromValidatedSet(stated))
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
	return cluster.ParseObject(c, controller, func() *labelindex.Selector { return parseSelector(controller.Value()) })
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
