package simulate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// CurrentObjects returns the objects in the order in which they came, with what open decisions add to them.
// An object cannot say "reserved", so bindings are carried out first, and victims are terminating, or pending if they are requeued.
// The values are for reading only.
func (s *Scratch) CurrentObjects() ([]projector.Object, error) {
	for _, open := range s.state.OpenDecisions() {
		if open.Action == eventlog.ActionBind && !open.Withdrawn {
			s.Complete(open)
		}
		for _, victim := range open.Requeued {
			s.finishRequeuing(victim.Key)
		}
	}
	var all []projector.Object
	for object := range s.state.AllObjects() {
		if object.Kind == eventlog.KindPod {
			object = object.WithValue(currentPod(s.state.Pod(object.Key)))
		}
		all = append(all, *object)
	}
	slices.SortFunc(all, func(a, b projector.Object) int { return cmp.Compare(a.Since, b.Since) })
	return all, s.err
}

func currentPod(known *projector.Pod) *corev1.Pod {
	pod := *known.Value
	pod.Spec.NodeName = cmp.Or(known.Node(), pod.Spec.NodeName)
	pod.Status.NominatedNodeName = known.Nominated
	if known.Eviction != nil {
		pod.DeletionTimestamp = new(metav1.NewTime(known.Eviction.Time))
		pod.Status.Conditions = append(
			slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }),
			corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler})
	}
	return &pod
}
