package binder

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// messageProgress is what is known of the writes of a pending pod's condition.
type messageProgress struct {
	conflicts int         // how often the pod had changed
	followed  *corev1.Pod // the latest version that the log was asked for, or nil
}

// reportAndEvict carries out a decision that leaves its pod pending. Stage 0 tells the pod, which also
// shows that it still needs the room. Each later Run evicts one victim, so a withdrawal can come between.
func (t *Task) reportAndEvict(ctx context.Context) {
	if t.failure != "" {
		t.finish(eventlog.ResultMoot)
		return
	}
	var err error
	if t.stage == 0 {
		err = t.report(ctx)
	} else {
		err = t.evict(ctx, t.order.Evict[t.stage-1])
	}
	switch {
	case err == nil:
		t.stage++
		if t.stage > len(t.order.Evict) {
			t.finish(eventlog.ResultDone)
		}
	case errors.Is(err, errWait):
		// The stage has set t.last.next, and is run again after the wait.
	case errors.Is(err, errNotPending):
		t.fail(err)
		t.finish(eventlog.ResultMoot)
	default:
		t.retryOrFail(err)
		if t.last.next != retry {
			t.finish(eventlog.ResultFailed)
			if t.webhook != "" && t.stage > 0 {
				t.last.outcome.RefusedVictim = eventlog.RefOf(t.order.Evict[t.stage-1])
			}
		}
	}
}

func (t *Task) report(ctx context.Context) error {
	if err := t.deallocateClaims(ctx); err != nil {
		if admissionIn(err) != nil && t.order.Subject != nil {
			t.reportRefusal(t.order.Subject, err.Error(), t.order.Node)
		}
		return err
	}
	err := t.writeMessage(ctx)
	switch {
	case err == nil:
		t.addEvent(t.pod, failedScheduling, t.order.Message)
	case admissionIn(err) != nil:
		t.addObstacleEvent(fmt.Sprintf("the pod's status cannot be written: %v. It would say: %s", err, t.order.Message))
	}
	return err
}

// writeMessage writes the pod's PodScheduled condition, and follows the pod to a new version a few times.
//
// Like a binding, it first waits until the log has that version, which keeps a replaced leader from overwriting its
// successor's answer. A pod that changes faster than the log can follow would never be told. So it is then followed
// directly, for as long as nobody else gives it an answer.
func (t *Task) writeMessage(ctx context.Context) error {
	const (
		loggedTries = 3
		tries       = 6
	)
	order := &t.order
	reason := corev1.PodReasonUnschedulable
	if order.Action == eventlog.ActionError || order.Refusal != 0 {
		reason = corev1.PodReasonSchedulerError
	}
	progress := &t.message
	pod := cmp.Or(progress.followed, order.Subject)
	for pod != nil && pod.Spec.NodeName == "" {
		written, err := t.patchPod(ctx, t.pod.Key, t.orderPatch(pod, reason, order.Message, order.Node))
		if err == nil {
			t.seen = written
		}
		if !mayBeGone(err) {
			return err
		}
		progress.conflicts++
		if progress.conflicts >= tries {
			return err
		}
		pod, err = t.getOwnPod(ctx)
		if err != nil {
			return err
		}
		if pod == nil || pod.Spec.NodeName != "" {
			break
		}
		if progress.conflicts < loggedTries || !sameAnswer(pod, progress.followed) {
			progress.followed = pod
			return t.askLog(Need{Version: versionOf(pod)})
		}
	}
	return errNotPending
}

// sameAnswer reports whether two versions of a pod have the same nomination and the same reason to wait.
func sameAnswer(a, b *corev1.Pod) bool {
	message := func(pod *corev1.Pod) string {
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled {
				return c.Message
			}
		}
		return ""
	}
	return b != nil && a.Status.NominatedNodeName == b.Status.NominatedNodeName && message(a) == message(b)
}

// orderPatch is pendingPatch for a pod that may be the order's trimmed one, which has no version of its own.
func (t *Task) orderPatch(pod *corev1.Pod, reason, message, nominated string) podPatch {
	patch := pendingPatch(pod, t.now, reason, message, nominated)
	patch.Metadata = preconditions(t.pod.UID, cmp.Or(pod.ResourceVersion, versionText(t.order.Version)))
	return patch
}

// reportRefusal tells the pod that a write to another object was refused.
func (t *Task) reportRefusal(pod *corev1.Pod, message, nominated string) {
	t.addObstacleEvent(message)
	t.last.condition = &conditionWrite{pod: t.pod, patch: t.orderPatch(pod, corev1.PodReasonSchedulerError, message, nominated)}
}

// mayBeGone reports whether a write with preconditions failed in a way that a change or a deletion of its object would
// explain.
func mayBeGone(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
}

func (t *Task) evict(ctx context.Context, pod *corev1.Pod) error {
	victim := eventlog.RefOf(pod)
	err := t.markAndDelete(ctx, victim, pod)
	if mayBeGone(err) {
		current, getErr := t.getPod(ctx, victim)
		if getErr != nil || current == nil {
			err = getErr
		}
	}
	if refused := admissionIn(err); refused != nil {
		// The webhook's own words may name the victim, which can be another namespace's.
		message := fmt.Sprintf("preempting on node %s: the admission webhook %q refused the deletion of a victim", t.order.Node, refused.webhook)
		nominated := t.order.Node
		if len(t.written) == 0 {
			nominated = "" // a preemptor that has evicted nobody loses its nomination, as it does in the fold
		}
		t.reportRefusal(t.seen, message, nominated)
	}
	if err != nil {
		return errors.Wrapf(err, "preempting on node %s", t.order.Node)
	}
	t.recordWrite(eventlog.KindPod, victim.Key, 0)
	return nil
}

func (t *Task) markAndDelete(ctx context.Context, victim eventlog.Ref, pod *corev1.Pod) error {
	preemptor := t.order.preemption()
	mark := conditionFor(pod, t.now, condition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: t.order.Profile + ": preempting to accommodate a higher priority " + preemptor.noun(),
	})
	marked, err := t.patchPod(ctx, victim.Key, podPatch{Metadata: preconditions(victim.UID, ""), Status: &statusPatch{Conditions: mark}})
	switch {
	case admissionIn(err) != nil:
		// The victim goes without its mark. Otherwise a webhook on its status would protect it from every preemptor.
	case err != nil:
		return err
	case marked.DeletionTimestamp != nil:
		return nil
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &victim.UID}}
	err = t.write(ctx, func(ctx context.Context) error {
		return t.options.Client.CoreV1().Pods(victim.Namespace).Delete(ctx, victim.Name, options)
	})
	if err == nil {
		t.last.notices = append(t.last.notices, preemptor.notice(victim, t.order.Profile, t.order.Node))
	}
	return err
}
