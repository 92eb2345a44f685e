package binder

import (
	"cmp"
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// maxConflicts is how often a binding follows its pod to a new version before it goes by UID alone.
// A webhook that edits the pod during each binding would otherwise never let one land.
const maxConflicts = 3

// bindingProgress is what is known of the bindings that were sent for one decision.
//
// A binding carries only a version that is in the log, and goes without one only once the log says so.
// So a later leader knows every binding that may still be on its way, and a replaced one can add none.
type bindingProgress struct {
	version   uint64 // the pod's version that the binding carries
	conflicts int    // how often the binding has followed the pod to a new version
	changed   bool   // the pod changed in something that the decision read
	byUID     bool   // the log allows a binding without a version
	gangReady bool   // the writer has let it go past its gang's barrier

	inDoubt     bool // a binding with this version may yet land
	unfenceable bool // a binding without a version may yet land, and no write can stop it

	withdrawn bool            // the log says that the decision is being given up
	result    eventlog.Result // zero until it is certain what became of the binding
	fenced    bool            // this task's own fence has told the pod of the failure
}

// stages are the steps of a binding, in order. Each must be safe to repeat, after a timeout or by another leader.
var stages = []func(*Task, context.Context) error{
	(*Task).reserve,
	(*Task).nominate,
	(*Task).writeVolumes,
	(*Task).awaitVolumesBeforeClaims,
	(*Task).reserveClaims,
	(*Task).awaitDevices,
	(*Task).awaitVolumesAfterClaims,
	(*Task).preBind,
	(*Task).awaitGang,
	(*Task).dropVersionIfContested,
	(*Task).followNomination,
	(*Task).nameExtendedClaim,
	(*Task).anchorForExtender,
	(*Task).dropVersionForExtender,
	(*Task).sendBinding,
}

var errNotPending = errors.New("the pod is no longer pending")

func (t *Task) bind(ctx context.Context) {
	if t.binding.unfenceable {
		t.bindUntilCertain(ctx)
		return
	}
	if t.order.Subject == nil && t.failure == "" {
		t.fail(errNotPending)
	}
	for t.failure == "" && t.stage < len(stages) && t.last.next == proceed {
		err := stages[t.stage](t, ctx)
		switch {
		case err == nil:
			t.stage++
		case errors.Is(err, errWait):
			// The stage has set t.last.next, which ends the loop.
		case t.binding.unfenceable:
			t.retry(err)
		default:
			t.retryOrFail(err)
		}
	}
	switch {
	case t.last.next != proceed:
		// The task waits, and goes on with the same stage in its next Run.
	case t.failure == "":
		t.finishBinding(ctx)
	case t.last.refusal != nil && t.binding.inDoubt:
		// The fence may hang at the same webhook, so it is left to the next Run, and the Binder learns of the refusal now.
	default:
		t.giveUp(ctx)
	}
}

// bindUntilCertain sends the binding again while one that cannot be fenced may be on its way. A refusal of a later
// request proves nothing about that one. So the room is held until the pod has a node or is deleted, even after a
// withdrawal.
func (t *Task) bindUntilCertain(ctx context.Context) {
	pod, err := t.getOwnPod(ctx)
	if err != nil {
		t.retry(err)
		return
	}
	if !bindable(pod) {
		t.binding.unfenceable = false
		t.failure = cmp.Or(t.failure, errNotPending.Error())
		t.giveUp(ctx)
		return
	}
	if err := t.recordClaimVersions(ctx); err != nil {
		t.retry(err)
		return
	}
	if pod.Annotations[DecisionAnnotation] != t.order.anchor() {
		if err := t.anchorForExtender(ctx); err != nil {
			t.retry(err)
			return
		}
	}
	if err := t.sendBinding(ctx); err != nil {
		t.retry(err)
		return
	}
	t.finishBinding(ctx)
}

// bindable is false for a pod that the API server will never bind again. pod is nil if it is gone.
func bindable(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil
}

// subject returns the order's pod. If that was bound or deleted before a takeover, only its name and UID are known.
// Plugins are still called for it, since the earlier writer may have reserved something.
func (t *Task) subject() *corev1.Pod {
	if t.order.Subject == nil {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: t.pod.Namespace, Name: t.pod.Name, UID: t.pod.UID}}
	}
	return t.order.Subject
}

func (t *Task) reserve(ctx context.Context) error {
	return t.callPlugins(ctx, func(ctx context.Context, e Extensions) error { return e.Reserve(ctx, t.order.Subject, t.order.Node) })
}

func (t *Task) preBind(ctx context.Context) error {
	return t.callPlugins(ctx, func(ctx context.Context, e Extensions) error { return e.PreBind(ctx, t.order.Subject, t.order.Node) })
}

func (t *Task) awaitGang(context.Context) error {
	if t.order.AwaitsGang && !t.binding.gangReady {
		return t.askLog(Need{Gang: true})
	}
	return nil
}

func (t *Task) extenderBinds() bool {
	return t.options.Extensions != nil && t.options.Extensions.Binds(t.subject())
}

func (t *Task) dropVersionIfContested(context.Context) error {
	if t.order.Contested && !t.binding.byUID {
		return t.askLog(Need{Step: eventlog.StepBindByUID})
	}
	return nil
}

// anchorForExtender annotates the pod, since an extender's binding carries no annotation.
func (t *Task) anchorForExtender(ctx context.Context) error {
	if !t.extenderBinds() {
		return nil
	}
	patch := podPatch{Metadata: preconditions(t.pod.UID, t.precondition()).annotate(DecisionAnnotation, t.order.anchor())}
	_, err := t.patchPod(ctx, t.pod.Key, patch)
	if apierrors.IsConflict(err) {
		return t.followConflict(ctx, err)
	}
	return err
}

// dropVersionForExtender has the log say that the binding carries no version, since an extender's never does.
func (t *Task) dropVersionForExtender(context.Context) error {
	if t.extenderBinds() && !t.binding.byUID {
		return t.askLog(Need{Step: eventlog.StepBindByUID})
	}
	return nil
}

// precondition returns the resourceVersion that the binding carries, or "" if it goes by UID alone.
func (t *Task) precondition() string {
	if t.binding.byUID {
		return ""
	}
	return versionText(t.binding.version)
}

func (t *Task) sendBinding(ctx context.Context) error {
	if t.extenderBinds() {
		reply, err := t.askExtender(ctx)
		if !reply.FallBack {
			return err
		}
	}
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.pod.Namespace, Name: t.pod.Name, UID: t.pod.UID, ResourceVersion: t.precondition(),
			Annotations: map[string]string{DecisionAnnotation: t.order.anchor()},
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: t.order.Node},
	}
	err := t.write(ctx, func(ctx context.Context) error { return t.options.Poster.Bind(ctx, binding) })
	if err == nil {
		return nil
	}
	err = errors.Wrap(err, `running Bind plugin "DefaultBinder"`)
	// The API server reports every storage error of a binding as a conflict, also a timeout after which the write lands.
	conflict := apierrors.IsConflict(err)
	switch {
	case definite(err) && !conflict:
		return err
	case t.binding.byUID:
		t.binding.unfenceable = true
		return err
	case conflict:
		t.binding.inDoubt = true
		return t.followConflict(ctx, err)
	default:
		t.binding.inDoubt = true
		return err
	}
}

func (t *Task) askExtender(ctx context.Context) (ExtenderReply, error) {
	var reply ExtenderReply
	err := t.call(ctx, requestTimeout, func(ctx context.Context) (err error) {
		reply, err = t.options.Extensions.Bind(ctx, t.subject(), t.order.Node)
		return err
	})
	if reply.Unanswered {
		t.binding.unfenceable = true
	}
	if err == nil && !reply.FallBack {
		t.last.accepted = true
	}
	return reply, permanent(err)
}

// followConflict reads the pod to learn what a conflict meant. If the pod has only moved to a new
// version, the writer is asked whether the decision holds there, and the stage is then run again.
func (t *Task) followConflict(ctx context.Context, conflict error) error {
	pod, err := t.getOwnPod(ctx)
	switch {
	case err != nil:
		return err
	case !bindable(pod) || t.hasFence(pod):
		return conflict
	case t.binding.byUID || versionOf(pod) == t.binding.version:
		// Nothing about the pod explains it. Opaque hides the status code, so that the request is repeated.
		return errors.Opaque(conflict)
	}
	t.binding.conflicts++
	need := Need{Version: versionOf(pod)}
	if t.binding.conflicts >= maxConflicts {
		need.Step = eventlog.StepBindByUID
	}
	return t.askLog(need)
}

func (t *Task) finishBinding(ctx context.Context) {
	_ = t.callPlugins(ctx, func(ctx context.Context, e Extensions) error {
		e.PostBind(ctx, t.subject(), t.order.Node)
		return nil
	})
	t.addEvent(t.pod, scheduled, "Successfully assigned "+t.pod.String()+" to "+t.order.Node)
	t.finish(eventlog.ResultDone)
}
