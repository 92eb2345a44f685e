package faultsim

import (
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler/binder"
)

// extender binds the larger pods. Like a real one it knows only a pod's UID, and it may do so after its caller has stopped waiting.
type extender struct{ replica *replica }

func (extender) Reserve(context.Context, *corev1.Pod, string) error { return nil }

func (extender) Unreserve(context.Context, *corev1.Pod, string) {}

func (extender) PreBind(context.Context, *corev1.Pod, string) error { return nil }

func (extender) PostBind(context.Context, *corev1.Pod, string) {}

func (extender) Binds(pod *corev1.Pod) bool { return len(pod.Spec.Containers) > 0 && cpuOf(pod) >= 2 }

func (e extender) Bind(_ context.Context, asked *corev1.Pod, node string) (binder.ExtenderReply, error) {
	w := e.replica.world
	var decision uint64
	if known := e.replica.state.Pod(keyOf(asked)); known != nil && known.Placement != nil {
		decision = known.Placement.Seq
	}
	err := e.replica.call(func() error {
		pod := find[*corev1.Pod](w.server, asked.Name)
		if pod == nil || w.strikes(0.3, "refusals by the extender") {
			return errors.New("the extender says no")
		}
		w.tell("%s has the extender bind %s to %s", e.replica.name, asked.UID, node)
		err := w.server.bind(pod, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{UID: asked.UID}, Target: corev1.ObjectReference{Name: node}})
		if result := w.journal.results[decision]; err == nil && result != 0 {
			w.finds("landed after its outcome: the extender bound %s, and the log says %s of decision %d", pod.UID, result, decision)
		}
		return err
	}, context.DeadlineExceeded)
	unanswered := errors.Is(err, context.DeadlineExceeded)
	if unanswered {
		w.tally["timeouts of the extender"]++
	}
	return binder.ExtenderReply{Unanswered: unanswered && w.planted != trustedExtender}, err
}
