package binder

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// The API server does not check that a device is free. So an allocation is
// written only on the version that the decision saw, or on the reply to our own
// write to that version, and never on one that was read back: by then a newer
// leader may have given the decision up, and its devices to another claim.

// claimProgress is how far a binding has come with its claims.
type claimProgress struct {
	begun     bool
	done      int
	protected *resourcev1.ResourceClaim // the next claim, as our write of its finalizer left it
	uncertain bool                      // an allocation of ours may be in flight
}

// reserveClaims writes each claim's finalizer, allocation and reservedFor.
func (t *Task) reserveClaims(ctx context.Context) error {
	for p := &t.claims; p.done < len(t.order.Claims); p.done, p.protected = p.done+1, nil {
		p.begun = true
		choice := t.order.Claims[p.done]
		claim, err := t.reserveClaim(ctx, choice)
		if err != nil {
			return errors.Wrap(err, `running PreBind plugin "DynamicResources"`)
		}
		t.wrote(eventlog.KindResourceClaim, choice.Claim.Key, versionOf(claim))
	}
	return nil
}

func (t *Task) reserveClaim(ctx context.Context, choice eventlog.ClaimChoice) (*resourcev1.ResourceClaim, error) {
	if len(choice.Allocation) == 0 {
		return t.joinClaim(ctx, choice.Claim, nil)
	}
	var allocation resourcev1.AllocationResult
	if err := allocation.Unmarshal(choice.Allocation); err != nil {
		return nil, refusal(errors.Wrapf(err, "reading the allocation of claim %s", choice.Claim.Key))
	}
	claim, err := t.allocate(ctx, choice, allocation)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// An earlier try, or an earlier writer, may have done it.
		return t.joinClaim(ctx, choice.Claim, &allocation)
	}
	return claim, err
}

func (t *Task) allocate(ctx context.Context, choice eventlog.ClaimChoice, allocation resourcev1.AllocationResult) (*resourcev1.ResourceClaim, error) {
	p, key := &t.claims, choice.Claim.Key
	if p.protected == nil {
		var patch struct {
			Metadata struct {
				metadata
				Finalizers []string `json:"finalizers"`
			} `json:"metadata"`
		}
		patch.Metadata.metadata, patch.Metadata.Finalizers = guard(choice.Claim.UID, versionText(choice.Version)), []string{resourcev1.Finalizer}
		protected, err := patchClaim(ctx, t, key, types.StrategicMergePatchType, patch)
		if err != nil {
			return nil, errors.Wrapf(err, "add finalizer to claim %s", key)
		}
		p.protected = protected
	}
	var err error
	if allocation.Devices.Config, err = t.deviceConfig(ctx, p.protected, &allocation); err != nil {
		return nil, err
	}
	// A merge patch would drop the nulls in a driver's parameters.
	status := resourcev1.ResourceClaimStatus{Allocation: &allocation, ReservedFor: []consumer{t.consumer()}}
	claim, err := patchClaim(ctx, t, key, types.JSONPatchType, []operation{
		{"add", "/metadata/resourceVersion", p.protected.ResourceVersion}, {"add", "/status", status},
	}, "status")
	p.uncertain = p.uncertain || err != nil && !definite(err)
	return claim, errors.Wrapf(err, "add allocation and reservation to claim %s", key)
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// joinClaim adds the pod to the users of a claim that has its devices: those of want, if that is given.
func (t *Task) joinClaim(ctx context.Context, ref eventlog.Ref, want *resourcev1.AllocationResult) (*resourcev1.ResourceClaim, error) {
	claim, err := t.getClaim(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case claim == nil:
		return nil, refusal(errors.Newf("claim %s got deleted in the meantime", ref.Key))
	case claim.Status.Allocation == nil:
		return nil, refusal(errors.Newf("claim %s changed in the meantime", ref.Key))
	case want != nil && !slices.EqualFunc(want.Devices.Results, claim.Status.Allocation.Devices.Results, sameDevice):
		return nil, refusal(errors.Newf("claim %s got allocated elsewhere in the meantime", ref.Key))
	case slices.ContainsFunc(claim.Status.ReservedFor, t.isConsumer):
		return claim, nil
	}
	// With no version, the pods of one claim do not conflict. The server refuses a user of a claim that has no devices.
	var patch struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Order       []metadata `json:"$setElementOrder/reservedFor"`
			ReservedFor []consumer `json:"reservedFor"`
		} `json:"status"`
	}
	patch.Metadata, patch.Status.ReservedFor = guard(ref.UID, ""), []consumer{t.consumer()}
	for _, user := range append(claim.Status.ReservedFor, t.consumer()) {
		patch.Status.Order = append(patch.Status.Order, metadata{UID: user.UID})
	}
	claim, err = patchClaim(ctx, t, ref.Key, types.StrategicMergePatchType, patch, "status")
	return claim, errors.Wrapf(err, "add reservation to claim %s", ref.Key)
}

func sameDevice(a, b resourcev1.DeviceRequestAllocationResult) bool {
	return a.Request == b.Request && a.Driver == b.Driver && a.Pool == b.Pool && a.Device == b.Device
}

type consumer = resourcev1.ResourceClaimConsumerReference

func (t *Task) consumer() consumer {
	return consumer{Resource: "pods", Name: t.order.Pod.Name, UID: t.order.Pod.UID}
}

func (t *Task) isConsumer(c consumer) bool { return c.UID == t.order.Pod.UID }

// getClaim returns nil if that incarnation of the claim is gone.
func (t *Task) getClaim(ctx context.Context, ref eventlog.Ref) (*resourcev1.ResourceClaim, error) {
	claim, err := t.options.Client.ResourceV1().ResourceClaims(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && claim.UID != ref.UID {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return claim, errors.Wrapf(err, "reading claim %s", ref.Key)
}

func patchClaim[P any](ctx context.Context, t *Task, key eventlog.Key, kind types.PatchType, patch P, subresource ...string) (*resourcev1.ResourceClaim, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, refusal(err)
	}
	claim, err := t.options.Client.ResourceV1().ResourceClaims(key.Namespace).Patch(ctx, key.Name, kind, body, metav1.PatchOptions{}, subresource...)
	return claim, errors.WithStack(err)
}
