package binder

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// nominationTries bounds the patches that nominate a pod, and the fences against one that is in doubt.
// The nomination only informs others, so it must neither stop a binding nor keep its room for long.
const nominationTries = 3

// nominationProgress is what is known of the patches that nominate a pod to its chosen node.
type nominationProgress struct {
	tries   int
	version uint64 // a version of the pod that has the nomination, or 0
	inDoubt uint64 // the version on which a patch may yet land, or 0
	fences  int
}

type nominationPatch struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Nominated string `json:"nominatedNodeName"`
	} `json:"status"`
}

// nominate names the chosen node in the pod's status before its PreBind work, so that an autoscaler keeps that node.
// Like a binding, the patch carries only a version that is in the log. So a fence stops it, and a replaced leader
// cannot nominate a pod that its successor has moved on.
func (t *Task) nominate(ctx context.Context) error {
	progress := &t.nomination
	if !t.order.Behaviours.NominatedNodeNameForExpectation || !t.order.HasPreBindWork() || progress.tries == nominationTries {
		return nil
	}
	progress.tries++
	pod, err := t.sendNomination(ctx)
	switch {
	case err == nil:
		progress.version = versionOf(pod)
	case apierrors.IsConflict(err):
		return t.nominateAgain(ctx, err)
	case !definite(err):
		progress.inDoubt = t.binding.version
		t.retry(err)
		return errWait
	}
	return nil
}

// sendNomination leaves no trace in the Run's result. Whether a webhook lets this patch pass shows
// nothing about the namespace's bindings, and must neither pause it nor hide their failures.
func (t *Task) sendNomination(ctx context.Context) (*corev1.Pod, error) {
	patch := nominationPatch{Metadata: preconditions(t.pod.UID, versionText(t.binding.version))}
	patch.Status.Nominated = t.order.Node
	before := t.last
	pod, err := patchStatus(ctx, t, t.pod.Key, patch)
	t.last = before
	return pod, err
}

// nominateAgain reads the pod after a conflict. An earlier try or an earlier leader may have nominated it.
// If not, the stage is run again once the log has the pod's new version.
func (t *Task) nominateAgain(ctx context.Context, conflict error) error {
	pod, err := t.getOwnPod(ctx)
	switch {
	case err != nil:
		t.retry(err)
		return errWait
	case !bindable(pod) || t.hasFence(pod):
		return conflict
	case pod.Status.NominatedNodeName == t.order.Node:
		t.nomination.version = versionOf(pod)
		return nil
	case t.order.Contested:
		return nil // following the pod would lose this decision as it lost the last ones
	}
	return t.askLog(Need{Version: versionOf(pod)})
}

// followNomination moves the binding to the version that the nomination made. It comes after the PreBind work,
// by when the log usually has that version.
func (t *Task) followNomination(context.Context) error {
	if t.nomination.version > t.binding.version && !t.binding.byUID {
		return t.askLog(Need{Version: t.nomination.version})
	}
	return nil
}

// needsFence reports whether a patch may still nominate a pod whose binding is being given up.
func (n *nominationProgress) needsFence(pod *corev1.Pod) bool {
	return n.inDoubt != 0 && n.inDoubt == versionOf(pod) && n.fences < nominationTries
}
