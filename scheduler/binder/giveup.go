package binder

import (
	"context"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// giveUp ends a binding that has failed or was withdrawn. Its Outcome frees the room, so it finishes only once it is
// certain that the binding has not landed and never will. That may take several Runs.
func (t *Task) giveUp(ctx context.Context) {
	binding := &t.binding
	if binding.result == 0 {
		t.resolveBinding(ctx)
	}
	if binding.result == 0 {
		return
	}
	if binding.result == eventlog.ResultDone {
		t.finishLateBinding(ctx)
		return
	}
	pending := binding.result != eventlog.ResultMoot
	// A later leader would finish the decision as logged. So the log must say that it is given up before anything is undone.
	mustUndo := t.mayHoldClaims() || t.options.Extensions != nil
	if pending && mustUndo && !binding.withdrawn {
		_ = t.askLog(Need{Step: eventlog.StepGiveUp})
		return
	}
	t.releaseClaims(ctx, pending)
	if t.last.next == retry {
		return
	}
	_ = t.callPlugins(ctx, func(ctx context.Context, e Extensions) error {
		e.Unreserve(ctx, t.subject(), t.order.Node)
		return nil
	})
	if binding.result == eventlog.ResultFailed {
		t.addEvent(t.pod, failedScheduling, t.failure)
	}
	t.last.givenUp = t.finalCondition()
	t.finish(binding.result)
}

// finalCondition returns what is still to be written to a pod whose binding was given up, or nil.
// The room does not wait for that write, which the same webhook may hold up.
func (t *Task) finalCondition() *conditionWrite {
	pod := t.seen
	if pod == nil {
		return nil
	}
	mustReport := t.binding.result == eventlog.ResultFailed && !t.binding.fenced
	// The pod was annotated for the extender. If somebody else binds it, that must not pass for Berth's doing.
	anchored := pod.Annotations[DecisionAnnotation] == t.order.anchor()
	if !mustReport && !anchored {
		return nil
	}
	patch := podPatch{Metadata: preconditions(t.pod.UID, pod.ResourceVersion)}
	if mustReport {
		patch = t.failurePatch(pod)
	}
	if anchored {
		patch.Metadata = patch.Metadata.remove(DecisionAnnotation)
	}
	return &conditionWrite{pod: t.pod, patch: patch}
}

func (t *Task) finishLateBinding(ctx context.Context) {
	if err := t.recordClaimVersions(ctx); err != nil {
		t.retry(err)
		return
	}
	t.finishBinding(ctx)
}

// resolveBinding finds out what became of the binding, and fences one that may yet land. It is run again until it has
// set a result.
func (t *Task) resolveBinding(ctx context.Context) {
	binding := &t.binding
	mayHaveBeenSent := binding.inDoubt || t.order.Inherited
	pod, err := t.getOwnPod(ctx)
	switch {
	case err != nil && (mayHaveBeenSent || !definite(err)):
		t.retry(err)
	case err != nil:
		binding.result = eventlog.ResultFailed
	case pod != nil && pod.Spec.NodeName == t.order.Node:
		binding.result = eventlog.ResultDone
	case !bindable(pod):
		binding.result = eventlog.ResultMoot
	case t.mayLandOn(pod):
		t.fence(ctx, pod)
	case t.nomination.needsFence(pod):
		t.nomination.fences++
		t.fence(ctx, pod)
	case binding.changed:
		binding.result = eventlog.ResultConflict
	default:
		binding.result = eventlog.ResultFailed
	}
}

// mayLandOn reports whether a binding that is on its way may carry the version that the pod has now.
func (t *Task) mayLandOn(pod *corev1.Pod) bool {
	version := versionOf(pod)
	ours := t.binding.inDoubt && version == t.binding.version
	inherited := t.order.Inherited && version == t.order.LoggedVersion
	return (ours || inherited) && !t.hasFence(pod)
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
		// The pod has changed since it was read, so the next Run looks again.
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

// returnToBinding makes the next Run send the binding again, if that was the stage that failed. When the fence is
// refused as well, the task alternates between the two, and holds the room until one of them is accepted.
func (t *Task) returnToBinding() {
	if t.stage == len(stages)-1 && !t.binding.withdrawn && !t.binding.changed {
		t.failure = ""
		t.serverErrors = 0
	}
}

func (t *Task) failurePatch(pod *corev1.Pod) podPatch {
	return pendingPatch(pod, t.now, corev1.PodReasonSchedulerError, t.failure, "")
}
