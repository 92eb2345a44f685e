package binder

import (
	"context"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// The API server does not check that a device is free. So an allocation is
// written only on the version that the decision saw, or on the reply to our own
// write to that version, and never on one that was read back: by then a newer
// leader may have given the decision up, and its devices to another claim.

// claimProgress is how far a binding has come with its claims.
type claimProgress struct {
	begun     bool // a write to one of them may have landed
	done      int
	protected *resourcev1.ResourceClaim // the next claim, as our write of its finalizer left it
	uncertain bool                      // an allocation of ours may be in flight
	joined    *joinResult               // of the shared write that was waited for
}

// reserveClaims writes each claim's finalizer, allocation and reservedFor.
func (t *Task) reserveClaims(ctx context.Context) error {
	p := &t.claims
	for p.done < len(t.order.Claims) {
		choice := t.order.Claims[p.done]
		claim, err := t.reserveClaim(ctx, choice)
		if err == nil && !isUser(claim, t.pod.UID) {
			err = refusal(errors.Newf("claim %s has no room for another user", choice.Claim.Key))
		}
		if err != nil {
			return errors.Wrap(err, `running PreBind plugin "DynamicResources"`)
		}
		t.wrote(eventlog.KindResourceClaim, choice.Claim.Key, versionOf(claim))
		p.done++
		p.protected = nil
	}
	return nil
}

func (t *Task) reserveClaim(ctx context.Context, choice eventlog.ClaimChoice) (*resourcev1.ResourceClaim, error) {
	if len(choice.Allocation) == 0 {
		return t.joinWithOthers()
	}
	var allocation resourcev1.AllocationResult
	if err := allocation.Unmarshal(choice.Allocation); err != nil {
		return nil, refusal(errors.Wrapf(err, "reading the allocation of claim %s", choice.Claim.Key))
	}
	claim, err := t.allocate(ctx, choice, allocation)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// An earlier try, or an earlier writer, may have done it.
		return t.joinClaim(ctx, choice.Claim, &allocation, []consumer{t.consumer()})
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
		p.begun = p.begun || admissionIn(err) == nil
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

type consumer = resourcev1.ResourceClaimConsumerReference

func (t *Task) consumer() consumer {
	return consumer{Resource: "pods", Name: t.order.Pod.Name, UID: t.order.Pod.UID}
}

func (t *Task) isConsumer(c consumer) bool { return c.UID == t.order.Pod.UID }

// getClaim returns nil if that incarnation of the claim is gone.
func (t *Task) getClaim(ctx context.Context, ref eventlog.Ref) (*resourcev1.ResourceClaim, error) {
	claim, err := getObject(ctx, t, t.options.Client.ResourceV1().ResourceClaims(ref.Namespace).Get, ref.Name)
	if apierrors.IsNotFound(err) || err == nil && claim.UID != ref.UID {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return claim, errors.Wrapf(err, "reading claim %s", ref.Key)
}

func patchClaim[P any](ctx context.Context, t *Task, key eventlog.Key, kind types.PatchType, patch P, subresource ...string) (*resourcev1.ResourceClaim, error) {
	return patchObject(ctx, t, t.options.Client.ResourceV1().ResourceClaims(key.Namespace).Patch, key.Name, kind, patch, subresource...)
}
