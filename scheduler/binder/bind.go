package binder

import (
	"context"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// stages are the steps of a binding. Each may be repeated.
var stages = []func(*Task, context.Context) error{
	(*Task).reserve, (*Task).writeVolumes, (*Task).reserveClaims, (*Task).preBind, (*Task).sendBinding,
}

func (t *Task) bind(ctx context.Context) {
	if t.order.Subject == nil && t.failure == "" {
		t.failure = "the pod is no longer pending"
	}
	for t.failure == "" && t.stage < len(stages) {
		err := stages[t.stage](t, ctx)
		switch {
		case err == nil:
			if t.stage++; t.next == park {
				return
			}
		case t.repeats(err):
			return
		default:
			t.failure = err.Error()
		}
	}
	if t.failure == "" {
		t.bound(ctx)
	} else {
		t.giveUp(ctx)
	}
}

func (t *Task) extended() bool { return t.options.Extensions != nil }

// subject names a pod that was bound or deleted before a takeover, since the earlier writer may have reserved for it.
func (t *Task) subject() *corev1.Pod {
	if o := &t.order; o.Subject == nil {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: o.Pod.Namespace, Name: o.Pod.Name, UID: o.Pod.UID}}
	}
	return t.order.Subject
}

func (t *Task) reserve(ctx context.Context) error {
	if !t.extended() {
		return nil
	}
	return refusal(t.options.Extensions.Reserve(ctx, t.order.Subject, t.order.Node))
}

func (t *Task) preBind(ctx context.Context) error {
	if !t.extended() {
		return nil
	}
	return refusal(t.options.Extensions.PreBind(ctx, t.order.Subject, t.order.Node))
}

func (t *Task) sendBinding(ctx context.Context) error {
	o, version := &t.order, versionText(t.order.Version)
	if t.extended() && t.options.Extensions.Binds(o.Subject) {
		// An extender's binding carries no annotation and no version, so the pod is anchored first.
		pod, err := t.anchorPod(ctx)
		if err != nil {
			return err
		}
		t.uncertain, version = true, pod.ResourceVersion
		if fallBack, err := t.options.Extensions.Bind(ctx, o.Subject, o.Node); !fallBack {
			return refusal(err)
		}
	}
	err := t.options.Poster.Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Pod.Namespace, Name: o.Pod.Name, UID: o.Pod.UID, ResourceVersion: version,
			Annotations: map[string]string{DecisionAnnotation: o.anchor()},
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: o.Node},
	})
	if err == nil {
		return nil
	}
	t.uncertain, t.conflict = t.uncertain || !definite(err), apierrors.IsConflict(err)
	return errors.Wrap(err, `running Bind plugin "DefaultBinder"`)
}

func (t *Task) anchorPod(ctx context.Context) (*corev1.Pod, error) {
	o := &t.order
	pod, err := t.patchPod(ctx, o.Pod.Key, podPatch{Metadata: guard(o.Pod.UID, versionText(o.Version)).annotate(DecisionAnnotation, o.anchor())})
	if !apierrors.IsConflict(err) {
		return pod, err
	}
	pod, getErr := t.getPod(ctx, o.Pod)
	if getErr != nil {
		return nil, getErr
	}
	seq := strconv.FormatUint(o.Seq, 10)
	if pod != nil && pod.Spec.NodeName == "" && pod.Annotations[DecisionAnnotation] == o.anchor() && pod.Annotations[fenceAnnotation] != seq {
		return pod, nil
	}
	t.conflict = true
	return nil, err
}

func (t *Task) bound(ctx context.Context) {
	o := &t.order
	if t.extended() {
		t.options.Extensions.PostBind(ctx, t.subject(), o.Node)
	}
	t.tell(o.Pod, scheduled, "Successfully assigned "+o.Pod.String()+" to "+o.Node)
	t.finish(eventlog.ResultDone, "")
}

// giveUp frees the room only once it is certain that the binding has not landed and never will.
func (t *Task) giveUp(ctx context.Context) {
	result, err := t.fence(ctx)
	switch {
	case apierrors.IsConflict(err):
		return // the pod moved under the fence: look again
	case err != nil && (t.uncertain || !definite(err)):
		t.retry(err)
		return
	case result == eventlog.ResultDone:
		if err := t.findWrites(ctx); err != nil {
			t.retry(err)
		} else {
			t.bound(ctx)
		}
		return
	}
	// If the fence was refused, a later leader may yet bind the pod on this decision, and it will need its claims.
	if err := t.releaseClaims(ctx, result != eventlog.ResultMoot && err == nil); err != nil {
		t.retry(err)
		return
	}
	if t.extended() {
		t.options.Extensions.Unreserve(ctx, t.subject(), t.order.Node)
	}
	if result == eventlog.ResultFailed {
		t.tell(t.order.Pod, failedScheduling, t.failure)
	}
	t.finish(result, t.failure)
}

// fence finds out what became of the pod. If it is still pending, a status
// write tells its owner why, and moves it past the version that the binding carries.
func (t *Task) fence(ctx context.Context) (eventlog.Result, error) {
	o := &t.order
	pod, err := t.getPod(ctx, o.Pod)
	switch {
	case err != nil:
		return eventlog.ResultFailed, err
	case pod != nil && pod.Spec.NodeName == o.Node:
		return eventlog.ResultDone, nil
	case pod == nil || pod.Spec.NodeName != "":
		return eventlog.ResultMoot, nil
	case pod.ResourceVersion != versionText(o.Version) && pod.Annotations[DecisionAnnotation] != o.anchor() && t.conflict:
		return eventlog.ResultConflict, nil
	}
	patch := t.pendingPatch(pod, pod.ResourceVersion, corev1.PodReasonSchedulerError, t.failure, "")
	patch.Metadata = patch.Metadata.annotate(fenceAnnotation, strconv.FormatUint(o.Seq, 10))
	if pod.Annotations[DecisionAnnotation] != "" {
		patch.Metadata.Annotations[DecisionAnnotation] = nil
	}
	_, err = t.patchPod(ctx, o.Pod.Key, patch)
	if apierrors.IsNotFound(err) {
		return eventlog.ResultMoot, nil
	}
	if err != nil && pod.ResourceVersion != versionText(o.Version) && definite(err) && !apierrors.IsConflict(err) {
		err = nil // the message is lost, but the binding is fenced already
	}
	return eventlog.ResultFailed, err
}
