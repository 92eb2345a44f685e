package binder

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/bindingconditions"
)

// How a wait for devices can end, in the words of kube-scheduler's metrics.
const (
	DevicesReady    = "success"
	DevicesFailed   = "failure"
	DevicesTimedOut = "timeout"
	DevicesLost     = "error" // a claim was deleted or deallocated
)

var bindingConditionsPending = &eventKind{eventType: corev1.EventTypeNormal, reason: "BindingConditionsPending", action: "Scheduling"}

// deviceWait is a binding's wait for the binding conditions of its devices.
type deviceWait struct {
	claims  []eventlog.Ref // those whose devices have any
	drivers []string
	began   time.Time
}

// noteBindingConditions is called for each claim once it is reserved.
func (t *Task) noteBindingConditions(claim *resourcev1.ResourceClaim) {
	drivers := bindingconditions.Drivers(claim)
	if len(drivers) == 0 || !t.order.Behaviours.DRADeviceBindingConditions {
		return
	}
	wait := &t.claims.wait
	wait.claims = append(wait.claims, eventlog.RefOf(claim))
	wait.drivers = slices.Compact(slices.Sorted(slices.Values(append(wait.drivers, drivers...))))
}

// AwaitedClaims returns the claims for whose devices a binding waits. It is empty while the binding waits for its volumes.
func (t *Task) AwaitedClaims() []eventlog.Ref {
	if t.claims.wait.began.IsZero() {
		return nil
	}
	return t.claims.wait.claims
}

// awaitDevices parks the task until its devices are ready. It is run again when the writer sees that a claim has settled,
// and at the deadline. It reads the claims itself, because the log lacks the message of a failure.
func (t *Task) awaitDevices(ctx context.Context) error {
	wait := &t.claims.wait
	if len(wait.claims) == 0 {
		return nil
	}
	if wait.began.IsZero() {
		wait.began = t.now
		t.addEvent(t.pod, bindingConditionsPending, "waiting for binding conditions for device on node "+t.order.Node)
	}
	result, err := t.checkDevices(ctx)
	if result == "" {
		return errors.Wrap(err, claimStage)
	}
	wait.claims = nil
	if t.options.DevicesAwaited != nil {
		for _, driver := range wait.drivers {
			t.options.DevicesAwaited(t.order.Profile, driver, result, t.now.Sub(wait.began))
		}
	}
	return permanent(errors.Wrap(err, claimStage))
}

// checkDevices returns how the wait has ended, with an error unless the devices are ready. If it has not ended, it returns "".
func (t *Task) checkDevices(ctx context.Context) (result string, _ error) {
	timeout := t.order.DeviceTimeout
	limit := t.claims.wait.began.Add(timeout)
	var due time.Time
	for _, ref := range t.claims.wait.claims {
		claim, err := t.getClaim(ctx, ref)
		switch {
		case err != nil:
			return "", err
		case claim == nil:
			return DevicesLost, errors.Newf("claim %s got deleted in the meantime", ref.Key)
		case claim.Status.Allocation == nil || !isUser(claim, t.pod.UID):
			return DevicesLost, errors.Newf("claim %s got deallocated elsewhere in the meantime", ref.Key)
		}
		t.recordWrite(eventlog.KindResourceClaim, ref.Key, versionOf(claim))
		switch status := bindingconditions.Of(claim); {
		case status.Failure != nil:
			return DevicesFailed, errors.Newf("device binding failed: claim=%s, reason=%s, message=%q", ref.Name, status.Failure.Reason, status.Failure.Message)
		case status.Ready():
		case bindingconditions.Overdue(claim, timeout, t.now):
			return DevicesTimedOut, errors.Newf("device binding timeout: claim=%s", ref.Name)
		default:
			due = Earlier(Earlier(due, limit), bindingconditions.Deadline(claim, timeout))
		}
	}
	if due.IsZero() {
		return DevicesReady, nil
	}
	if !t.now.Before(limit) {
		return DevicesTimedOut, errors.New("device binding timeout: context deadline exceeded")
	}
	t.last.next = awaitVolumes
	t.last.due = due
	return "", errWait
}
