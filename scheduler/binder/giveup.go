package binder

import (
	"context"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// giveUp frees the room only once it is certain that the binding has not landed and never will.
func (t *Task) giveUp(ctx context.Context) {
	b := &t.binding
	if b.result == 0 {
		t.settle(ctx)
	}
	if b.result == 0 {
		return
	}
	if b.result == eventlog.ResultDone {
		t.landedAfterAll(ctx)
		return
	}
	pending := b.result != eventlog.ResultMoot
	// A later leader would finish the decision as logged, so the log hears first of anything that is undone.
	undoes := t.mayHoldClaims() || t.options.Extensions != nil
	if pending && undoes && !b.withdrawn {
		_ = t.askLog(Need{Step: eventlog.StepGiveUp})
		return
	}
	if err := t.releaseClaims(ctx, pending); err != nil {
		t.retry(err)
		return
	}
	_ = t.plugin(ctx, func(ctx context.Context, e Extensions) error {
		e.Unreserve(ctx, t.subject(), t.order.Node)
		return nil
	})
	if b.result == eventlog.ResultFailed {
		t.tell(t.pod, failedScheduling, t.failure)
	}
	t.last.condition = t.lastWord()
	t.finish(b.result)
}

// lastWord returns what is still to be written to a pod whose binding was given up, or nil.
// The room does not wait for that write, which the same webhook may hold up.
func (t *Task) lastWord() *conditionWrite {
	pod := t.seen
	if pod == nil {
		return nil
	}
	untold := t.binding.result == eventlog.ResultFailed && !t.binding.fenced
	// The pod was annotated for the extender. If somebody else binds it, that must not pass for Berth's doing.
	anchored := pod.Annotations[DecisionAnnotation] == t.order.anchor()
	if !untold && !anchored {
		return nil
	}
	patch := podPatch{Metadata: guard(t.pod.UID, pod.ResourceVersion)}
	if untold {
		patch = t.failurePatch(pod)
	}
	if anchored {
		patch.Metadata = patch.Metadata.remove(DecisionAnnotation)
	}
	return &conditionWrite{pod: t.pod, patch: patch}
}

func (t *Task) landedAfterAll(ctx context.Context) {
	if err := t.findWrites(ctx); err != nil {
		t.retry(err)
		return
	}
	t.bound(ctx)
}

// settle finds out what became of the binding, and fences one that may yet land. If it sets no result, it is run again.
func (t *Task) settle(ctx context.Context) {
	b := &t.binding
	pod, err := t.getOwnPod(ctx)
	switch {
	case err != nil && (b.inDoubt || t.order.Inherited || !definite(err)):
		t.retry(err)
	case err != nil:
		b.result = eventlog.ResultFailed
	case pod != nil && pod.Spec.NodeName == t.order.Node:
		b.result = eventlog.ResultDone
	case !bindable(pod):
		b.result = eventlog.ResultMoot
	case t.mayLandOn(pod):
		t.fence(ctx, pod)
	case b.changed:
		b.result = eventlog.ResultConflict
	default:
		b.result = eventlog.ResultFailed
	}
}

// mayLandOn reports whether a binding that is on its way may carry the version that the pod has now.
func (t *Task) mayLandOn(pod *corev1.Pod) bool {
	version := versionOf(pod)
	ours := t.binding.inDoubt && version == t.binding.version
	earlierLeaders := t.order.Inherited && version == t.order.LoggedVersion
	return (ours || earlierLeaders) && !t.hasFence(pod)
}

// hasFence reports whether some leader has fenced this decision. No binding follows the pod to such a version.
func (t *Task) hasFence(pod *corev1.Pod) bool {
	return pod.Annotations[fenceAnnotation] == strconv.FormatUint(t.order.Seq, 10)
}

// fence tells the pod's owner of the failure with a status write, which moves the pod past the version that the binding carries.
func (t *Task) fence(ctx context.Context, pod *corev1.Pod) {
	patch := t.failurePatch(pod)
	patch.Metadata = patch.Metadata.annotate(fenceAnnotation, strconv.FormatUint(t.order.Seq, 10))
	fenced, err := t.patchPod(ctx, t.pod.Key, patch)
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		// The pod moved under the fence, so the next Run looks again.
	case err != nil:
		t.retry(err)
		if definite(err) {
			t.returnToBinding()
		}
	case fenced.ResourceVersion == pod.ResourceVersion && pod.ResourceVersion != "":
		t.retry(errors.New("a write to the pod's status changed nothing"))
		t.returnToBinding()
	default:
		t.seen = fenced
		t.binding.fenced = true
		t.binding.result = eventlog.ResultFailed
	}
}

// returnToBinding makes the next Run send the binding again, if that is what failed.
// With the fence refused too the room stays reserved, until one of the two is accepted.
func (t *Task) returnToBinding() {
	if t.stage == len(stages)-1 && !t.binding.withdrawn && !t.binding.changed {
		t.failure = ""
		t.serverErrors = 0
	}
}

func (t *Task) failurePatch(pod *corev1.Pod) podPatch {
	return pendingPatch(pod, t.now, corev1.PodReasonSchedulerError, t.failure, "")
}
