package extender

import (
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// Binds says whether an extender binds the pod in Berth's place.
func (s *Set) Binds(pod *corev1.Pod) bool { return s.binder(pod) != nil }

// BindReply is what there is to know of a call to the bind extender beside its error.
type BindReply struct {
	// FallBack asks for the default binding: there is no such extender, or it is ignorable and failed.
	FallBack bool
	// Unanswered means that the request may have reached the extender, which may yet bind the pod.
	Unanswered bool
}

// Bind has the extender bind the pod.
func (s *Set) Bind(ctx context.Context, pod *corev1.Pod, node string) (BindReply, error) {
	c := s.binder(pod)
	if c == nil {
		return BindReply{FallBack: true}, nil
	}
	var result extenderv1.ExtenderBindingResult
	args := extenderv1.ExtenderBindingArgs{PodName: pod.Name, PodNamespace: pod.Namespace, PodUID: pod.UID, Node: node}
	err := c.call(ctx, c.BindVerb, args, &result)
	reply := BindReply{Unanswered: errors.Is(err, errUnanswered)}
	if err == nil && result.Error != "" {
		err = c.failure(result.Error)
	}
	if err != nil && c.passOver(ctx, pod, err) {
		reply.FallBack = true
		return reply, nil
	}
	return reply, err
}

func (s *Set) binder(pod *corev1.Pod) *client {
	for _, c := range s.clients {
		if c.BindVerb != "" && Interested(&c.Extender, pod) {
			return c
		}
	}
	return nil
}
