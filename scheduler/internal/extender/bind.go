package extender

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// Binds says whether an extender binds the pod in Berth's place.
func (s *Set) Binds(pod *corev1.Pod) bool { return s.binder(pod) != nil }

// Bind has the extender bind the pod. With fallBack, err is nil and the caller binds it:
// an ignorable extender failed, or none wants the pod. After an error the pod may still be bound.
func (s *Set) Bind(ctx context.Context, pod *corev1.Pod, node string) (fallBack bool, err error) {
	c := s.binder(pod)
	if c == nil {
		return true, nil
	}
	var reply extenderv1.ExtenderBindingResult
	args := extenderv1.ExtenderBindingArgs{PodName: pod.Name, PodNamespace: pod.Namespace, PodUID: pod.UID, Node: node}
	if err = c.call(ctx, c.BindVerb, args, &reply); err == nil && reply.Error != "" {
		err = c.failure(reply.Error)
	}
	if err != nil && c.passOver(ctx, pod, err) {
		return true, nil
	}
	return false, err
}

func (s *Set) binder(pod *corev1.Pod) *client {
	for _, c := range s.clients {
		if c.BindVerb != "" && Interested(&c.Extender, pod) {
			return c
		}
	}
	return nil
}
