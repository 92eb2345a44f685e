package binder

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	conflicts "k8s.io/client-go/util/retry"

	"github.com/berth-scheduler/berth/eventlog"
)

// releaseClaims makes sure that no allocation of a binding that was given up can still land, or else asks for a retry.
// A pod that is no longer pending keeps its reservations: it may be running, and the claim controller removes them later.
func (t *Task) releaseClaims(ctx context.Context, pending bool) {
	if !t.mayHoldClaims() {
		return
	}
	for _, choice := range t.order.Claims {
		err := conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error { return t.releaseClaim(ctx, choice.Claim, pending) })
		err = errors.Wrapf(err, "releasing claim %s", choice.Claim.Key)
		switch {
		case err == nil:
		case t.order.Inherited || t.claims.uncertain || apierrors.IsConflict(err):
			t.retry(err)
		default:
			// With nothing in flight this only tidies up, so a server that refuses it must not hold the room for ever.
			t.retryIfUseful(err)
		}
		if t.last.next == retry {
			return
		}
	}
}

func (t *Task) mayHoldClaims() bool {
	return len(t.order.Claims) > 0 && (t.claims.begun || t.order.Inherited)
}

// releaseClaim leaves a written allocation in place. It reports the claim's last version, so the
// devices stay reserved until the state shows whether the claim has them.
func (t *Task) releaseClaim(ctx context.Context, ref eventlog.Ref, pending bool) error {
	claim, err := t.getChosenClaim(ctx, ref)
	if claim == nil || err != nil {
		return err
	}
	t.recordWrite(eventlog.KindResourceClaim, ref.Key, versionOf(claim))
	if t.order.IsExtended(ref.Key) {
		return t.deleteExtendedClaim(ctx, claim)
	}
	// Once this decision has been given up, the reservation may be a later one's, whose pod is about to run.
	last := lastGivenUp(claim)
	if pending && last < t.order.Seq && isUser(claim, t.pod.UID) {
		var patch struct {
			Metadata metadata `json:"metadata"`
			Status   struct {
				ReservedFor []consumer `json:"reservedFor"`
			} `json:"status"`
		}
		patch.Metadata = preconditions(ref.UID, claim.ResourceVersion)
		patch.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, t.isConsumer)
		claim, err = patchClaim(ctx, t, ref.Key, types.MergePatchType, patch, "status")
		if err != nil {
			// If this lands late, it takes away the reservation that the pod's next binding finds and relies on.
			t.claims.uncertain = t.claims.uncertain || !definite(err)
			return err
		}
	}
	// The annotation includes the claim's version, so that writing it always changes the claim and moves that version.
	mark := fmt.Sprintf("%d@%s", max(last, t.order.Seq), claim.ResourceVersion)
	fence := metadataPatch{Metadata: preconditions(ref.UID, claim.ResourceVersion).annotate(fenceAnnotation, mark)}
	claim, err = patchClaim(ctx, t, ref.Key, types.MergePatchType, fence)
	if err != nil {
		return err
	}
	t.recordWrite(eventlog.KindResourceClaim, ref.Key, versionOf(claim))
	return nil
}

// lastGivenUp returns the newest decision that has released the claim, or 0.
func lastGivenUp(claim *resourcev1.ResourceClaim) uint64 {
	number, _, _ := strings.Cut(claim.Annotations[fenceAnnotation], "@")
	seq, _ := strconv.ParseUint(number, 10, 64)
	return seq
}

// recordClaimVersions reports the claims of a binding that an earlier writer completed, so
// that its devices stay reserved until the state shows them allocated.
func (t *Task) recordClaimVersions(ctx context.Context) error {
	for _, choice := range t.order.Claims {
		claim, err := t.getChosenClaim(ctx, choice.Claim)
		if err != nil {
			return err
		}
		if claim != nil {
			t.recordWrite(eventlog.KindResourceClaim, choice.Claim.Key, versionOf(claim))
		}
	}
	return nil
}

// deallocateClaims frees the claims that pin a pending pod to a node where it cannot run. A claim
// that has changed since the decision may have a user by now, and is left: the change retries the pod.
func (t *Task) deallocateClaims(ctx context.Context) error {
	for _, choice := range t.order.Claims {
		if t.order.IsExtended(choice.Claim.Key) {
			return t.deleteLeftoverClaim(ctx, choice.Claim)
		}
		_, err := t.replaceClaimStatus(ctx, choice.Claim.Key, versionText(choice.Version), resourcev1.ResourceClaimStatus{})
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return errors.Wrapf(err, "deallocating claim %s", choice.Claim.Key)
		}
	}
	return nil
}
