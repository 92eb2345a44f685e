package live

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// extensions returns what the binder calls around a binding, or nil if there is nothing.
func (e *external) extensions() binder.Extensions {
	if !e.callsOnBinds {
		return nil
	}
	return bindingSteps{e}
}

// bindingSteps swaps the binder's trimmed pod for the whole one, while that exists.
type bindingSteps struct{ *external }

func (s bindingSteps) whole(pod *corev1.Pod) *corev1.Pod {
	return cmp.Or(s.pod(eventlog.RefOf(pod)), pod)
}

func (s bindingSteps) Reserve(ctx context.Context, pod *corev1.Pod, node string) error {
	return s.hooks.Reserve(ctx, s.whole(pod), node)
}

func (s bindingSteps) Unreserve(ctx context.Context, pod *corev1.Pod, node string) {
	s.hooks.Unreserve(ctx, s.whole(pod), node)
}

func (s bindingSteps) PreBind(ctx context.Context, pod *corev1.Pod, node string) error {
	return s.hooks.PreBind(ctx, s.whole(pod), node)
}

func (s bindingSteps) PostBind(ctx context.Context, pod *corev1.Pod, node string) {
	s.hooks.PostBind(ctx, s.whole(pod), node)
}

func (s bindingSteps) Binds(pod *corev1.Pod) bool { return s.extenders.Binds(pod) }

func (s bindingSteps) Bind(ctx context.Context, pod *corev1.Pod, node string) (binder.ExtenderReply, error) {
	reply, err := s.extenders.Bind(ctx, pod, node)
	return binder.ExtenderReply{FallBack: reply.FallBack, Unanswered: reply.Unanswered}, err
}
