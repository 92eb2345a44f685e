package binder

import (
	"context"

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
	begun     bool                      // a write to one of them may have landed
	done      int                       // how many of them are reserved
	protected *resourcev1.ResourceClaim // the next claim, as our write of its finalizer left it
	uncertain bool                      // an allocation or a release of ours may be in flight
	joined    *joinResult               // the result of the shared write that the task waited for
	created   *resourcev1.ResourceClaim // the claim for the pod's extended resources, as it was before the log was asked
	named     bool                      // the pod's status names that claim
	wait      deviceWait

	waitsForMember int // how often a claim that its gang shares was found half written
}

// The members of a gang that share a claim all try to write the same allocation. One that loses may look between the
// winner's write of the finalizer and that of the allocation, so it looks again a few times before it gives up.
const maxWaitsForMember = 5

var (
	errBeingAllocated = errors.New("the claim has its finalizer, and no allocation")
	// errAwaitsMember is not definite, so the binding is tried again. It is no fault of the API server's.
	errAwaitsMember = errors.New("another member of the gang is allocating the claim")
)

const claimStage = `running PreBind plugin "DynamicResources"`

// reserveClaims writes each claim's finalizer, allocation and reservedFor.
func (t *Task) reserveClaims(ctx context.Context) error {
	progress := &t.claims
	for progress.done < len(t.order.Claims) {
		choice := t.order.Claims[progress.done]
		reserve := t.reserveClaim
		if t.order.IsExtended(choice.Claim.Key) {
			reserve = t.reserveExtendedClaim
		}
		claim, err := reserve(ctx, choice)
		if err == nil && !isUser(claim, t.pod.UID) {
			err = permanent(errors.Newf("claim %s has no room for another user", choice.Claim.Key))
		}
		if err != nil {
			return errors.Wrap(err, claimStage)
		}
		t.recordWrite(eventlog.KindResourceClaim, choice.Claim.Key, versionOf(claim))
		t.noteBindingConditions(claim)
		progress.done++
		progress.protected = nil
	}
	return nil
}

func (t *Task) reserveClaim(ctx context.Context, choice eventlog.ClaimChoice) (*resourcev1.ResourceClaim, error) {
	if len(choice.Allocation) == 0 {
		return t.awaitSharedJoin()
	}
	var allocation resourcev1.AllocationResult
	if err := allocation.Unmarshal(choice.Allocation); err != nil {
		return nil, permanent(errors.Wrapf(err, "reading the allocation of claim %s", choice.Claim.Key))
	}
	claim, err := t.allocate(ctx, choice, allocation)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// An earlier try, or an earlier writer, may have done it.
		claim, err = t.joinClaim(ctx, choice.Claim, &allocation, []consumer{t.consumer()})
	}
	if errors.Is(err, errBeingAllocated) && !t.order.Group.IsZero() && t.claims.waitsForMember < maxWaitsForMember {
		t.claims.waitsForMember++
		return nil, errAwaitsMember
	}
	return claim, err
}

func (t *Task) allocate(ctx context.Context, choice eventlog.ClaimChoice, allocation resourcev1.AllocationResult) (*resourcev1.ResourceClaim, error) {
	progress := &t.claims
	key := choice.Claim.Key
	if progress.protected == nil {
		patch := metadataPatch{Metadata: preconditions(choice.Claim.UID, versionText(choice.Version))}
		patch.Metadata.Finalizers = []string{resourcev1.Finalizer}
		protected, err := patchClaim(ctx, t, key, types.StrategicMergePatchType, patch)
		progress.begun = progress.begun || admissionIn(err) == nil
		if err != nil {
			return nil, errors.Wrapf(err, "add finalizer to claim %s", key)
		}
		progress.protected = protected
	}
	config, err := t.deviceConfig(ctx, progress.protected, &allocation)
	if err != nil {
		return nil, err
	}
	allocation.Devices.Config = config
	if t.order.Behaviours.DRADeviceBindingConditions {
		allocation.AllocationTimestamp = &metav1.Time{Time: t.now}
	}
	status := resourcev1.ResourceClaimStatus{Allocation: &allocation, ReservedFor: []consumer{t.consumer()}}
	claim, err := t.replaceClaimStatus(ctx, key, progress.protected.ResourceVersion, status)
	if err != nil && !definite(err) {
		progress.uncertain = true
	}
	return claim, errors.Wrapf(err, "add allocation and reservation to claim %s", key)
}

// replaceClaimStatus writes a claim's whole status, if the claim has this version. It sends a JSON patch, because a
// merge patch would drop the nulls in a driver's parameters.
func (t *Task) replaceClaimStatus(ctx context.Context, key eventlog.Key, version string,
	status resourcev1.ResourceClaimStatus,
) (*resourcev1.ResourceClaim, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	return patchClaim(ctx, t, key, types.JSONPatchType, []operation{
		{Op: "add", Path: "/metadata/resourceVersion", Value: version},
		{Op: "add", Path: "/status", Value: status},
	}, "status")
}

type consumer = resourcev1.ResourceClaimConsumerReference

func (t *Task) consumer() consumer {
	return consumer{Resource: "pods", Name: t.order.Pod.Name, UID: t.order.Pod.UID}
}

func (t *Task) isConsumer(c consumer) bool { return c.UID == t.order.Pod.UID }

// getClaim returns nil if the claim is gone, or another with the same name has taken its place.
func (t *Task) getClaim(ctx context.Context, ref eventlog.Ref) (*resourcev1.ResourceClaim, error) {
	claim, err := getWith(ctx, t, t.options.Client.ResourceV1().ResourceClaims(ref.Namespace).Get, ref.Name)
	if apierrors.IsNotFound(err) || err == nil && claim.UID != ref.UID {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return claim, errors.Wrapf(err, "reading claim %s", ref.Key)
}

func patchClaim[P any](ctx context.Context, t *Task, key eventlog.Key,
	kind types.PatchType, patch P, subresource ...string,
) (*resourcev1.ResourceClaim, error) {
	return patchWith(ctx, t, t.options.Client.ResourceV1().ResourceClaims(key.Namespace).Patch, key.Name, kind, patch, subresource...)
}
