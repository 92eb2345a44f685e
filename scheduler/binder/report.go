package binder

import (
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// errSettled ends an order whose pod is gone or has a node.
var errSettled = errors.New("the pod is no longer pending")

// reportAndEvict carries out a decision that leaves its pod pending. Stage 0 tells the pod, which also
// shows that it still needs the room. Each later Run evicts one victim, so a withdrawal can come between.
func (t *Task) reportAndEvict(ctx context.Context) {
	o := &t.order
	var err error
	switch {
	case t.failure != "":
		t.finish(eventlog.ResultMoot, t.failure)
		return
	case t.stage == 0:
		if err = t.deallocateClaims(ctx); err == nil {
			err = t.report(ctx)
		}
	default:
		err = t.evict(ctx, o.Evict[t.stage-1])
	}
	switch {
	case err == nil:
		if t.stage++; t.stage > len(o.Evict) {
			t.finish(eventlog.ResultDone, "")
		}
	case errors.Is(err, errSettled):
		t.finish(eventlog.ResultMoot, err.Error())
	case !t.repeats(err):
		t.finish(eventlog.ResultFailed, err.Error())
	}
}

func (t *Task) report(ctx context.Context) error {
	const tries = 4
	o, reason := &t.order, corev1.PodReasonUnschedulable
	if o.Action == eventlog.ActionError || o.Refusal != 0 {
		reason = corev1.PodReasonSchedulerError
	}
	pod, version := o.Subject, versionText(o.Version)
	for try := 1; pod != nil && pod.Spec.NodeName == ""; try++ {
		_, err := t.patchPod(ctx, o.Pod.Key, t.pendingPatch(pod, version, reason, o.Message, o.Node))
		if err == nil {
			t.tell(o.Pod, failedScheduling, o.Message)
		}
		if !mayBeGone(err) || try == tries {
			return err
		}
		if pod, err = t.getPod(ctx, o.Pod); err != nil {
			return err
		}
		if pod != nil {
			version = pod.ResourceVersion
		}
	}
	return errSettled
}

// mayBeGone reports whether a guarded write failed in a way that another version or incarnation would explain.
func mayBeGone(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
}

func (t *Task) evict(ctx context.Context, pod *corev1.Pod) error {
	victim := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	err := t.markAndDelete(ctx, victim, pod)
	if mayBeGone(err) {
		if now, getErr := t.getPod(ctx, victim); getErr != nil || now == nil {
			err = getErr
		}
	}
	if err != nil {
		return errors.Wrapf(err, "preempting on node %s", t.order.Node)
	}
	t.wrote(eventlog.KindPod, victim.Key, 0)
	return nil
}

func (t *Task) markAndDelete(ctx context.Context, victim eventlog.Ref, pod *corev1.Pod) error {
	o := &t.order
	mark := t.conditionFor(pod, condition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: o.Profile + ": preempting to accommodate a higher priority pod",
	})
	marked, err := t.patchPod(ctx, victim.Key, podPatch{guard(victim.UID, ""), &statusPatch{Conditions: mark}})
	if err != nil || marked.DeletionTimestamp != nil {
		return err
	}
	err = t.options.Client.CoreV1().Pods(victim.Namespace).Delete(ctx, victim.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &victim.UID}})
	if err == nil {
		t.tell(victim, preempted, "Preempted by pod "+string(o.Pod.UID)+" on node "+o.Node)
	}
	return errors.WithStack(err)
}
