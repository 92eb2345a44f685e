package binder

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	conflicts "k8s.io/client-go/util/retry"

	"github.com/berth-scheduler/berth/eventlog"
)

// The claim for a pod's extended resources does not exist when the decision is made, so there is no version that a
// later leader could move to stop its allocation. Instead the claim is created empty, and allocated only once the log
// has acknowledged that. A leader that was replaced before then gets no such ack. One that is replaced afterwards has
// a successor who finds the claim, and deletes it before the devices are freed.

// reserveExtendedClaim creates the claim, waits for the log, and then allocates it like any other.
func (t *Task) reserveExtendedClaim(ctx context.Context, choice eventlog.ClaimChoice) (*resourcev1.ResourceClaim, error) {
	created := t.claims.created
	if created == nil {
		claim, err := t.createExtendedClaim(ctx)
		if err != nil {
			return nil, errors.Wrapf(err, "create claim for extended resources %s/", t.pod.Namespace)
		}
		t.claims.created = claim
		return nil, t.askLog(Need{Step: eventlog.StepClaimCreated})
	}
	choice.Claim.UID = created.UID
	choice.Version = versionOf(created)
	if created.Status.Allocation != nil {
		// An earlier writer of this decision came that far.
		return t.joinClaim(ctx, choice.Claim, nil, []consumer{t.consumer()})
	}
	return t.reserveClaim(ctx, choice)
}

func (t *Task) createExtendedClaim(ctx context.Context) (*resourcev1.ResourceClaim, error) {
	claim := t.order.Extended.Object(t.pod)
	claim.Annotations[DecisionAnnotation] = t.order.anchor()
	err := t.write(ctx, func(ctx context.Context) (err error) {
		claim, err = t.options.Client.ResourceV1().ResourceClaims(t.pod.Namespace).Create(ctx, claim, metav1.CreateOptions{})
		return err
	})
	t.claims.begun = t.claims.begun || admissionIn(err) == nil
	if !apierrors.IsAlreadyExists(err) {
		if t.options.ClaimCreated != nil {
			t.options.ClaimCreated(err == nil)
		}
		return claim, err
	}
	// An earlier try, or an earlier writer, may have done it.
	claim, readErr := t.getExtendedClaim(ctx)
	if readErr != nil {
		return nil, readErr
	}
	if claim == nil || claim.DeletionTimestamp != nil {
		return nil, permanent(err)
	}
	return claim, nil
}

// getExtendedClaim returns the claim that was created for this very decision, or nil.
func (t *Task) getExtendedClaim(ctx context.Context) (*resourcev1.ResourceClaim, error) {
	claim, err := getWith(ctx, t, t.options.Client.ResourceV1().ResourceClaims(t.pod.Namespace).Get, t.order.Extended.Name)
	if apierrors.IsNotFound(err) || err == nil && claim.Annotations[DecisionAnnotation] != t.order.anchor() {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return claim, errors.Wrapf(err, "reading claim %s/%s", t.pod.Namespace, t.order.Extended.Name)
}

// getChosenClaim returns one of a binding's claims, or nil if it is gone.
func (t *Task) getChosenClaim(ctx context.Context, ref eventlog.Ref) (*resourcev1.ResourceClaim, error) {
	if t.order.IsExtended(ref.Key) {
		return t.getExtendedClaim(ctx)
	}
	return t.getClaim(ctx, ref)
}

// nameExtendedClaim tells the kubelet, in the pod's status, which claim has the devices. It also removes the name of
// a claim that an earlier binding made, if this one needs none.
func (t *Task) nameExtendedClaim(ctx context.Context) error {
	want := t.order.Extended.PodStatus()
	if t.claims.named || equality.Semantic.DeepEqual(want, t.order.Subject.Status.ExtendedResourceClaimStatus) {
		return nil
	}
	var patch struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Claim *corev1.PodExtendedResourceClaimStatus `json:"extendedResourceClaimStatus"`
		} `json:"status"`
	}
	patch.Metadata = preconditions(t.pod.UID, t.precondition())
	patch.Status.Claim = want
	pod, err := patchStatus(ctx, t, t.pod.Key, patch)
	if apierrors.IsConflict(err) {
		return t.followConflict(ctx, err)
	}
	if err != nil {
		return errors.Wrapf(err, "%s: update pod %s ExtendedResourceClaimStatus", claimStage, t.pod.Key)
	}
	t.claims.named = true
	if t.binding.byUID || versionOf(pod) == t.binding.version {
		return nil
	}
	// The binding may carry the pod's new version only once the log has it.
	return t.askLog(Need{Version: versionOf(pod)})
}

// deleteExtendedClaim deletes a claim that was made for the pod's extended resources, if it has not changed since it was read.
func (t *Task) deleteExtendedClaim(ctx context.Context, claim *resourcev1.ResourceClaim) error {
	key := eventlog.KeyOf(claim)
	var patch struct {
		Metadata struct {
			metadata
			Remove []string `json:"$deleteFromPrimitiveList/finalizers"`
		} `json:"metadata"`
	}
	patch.Metadata.metadata = preconditions(claim.UID, claim.ResourceVersion)
	patch.Metadata.Remove = []string{resourcev1.Finalizer}
	var err error
	if slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
		claim, err = patchClaim(ctx, t, key, types.StrategicMergePatchType, patch)
	}
	if err == nil {
		t.recordWrite(eventlog.KindResourceClaim, key, versionOf(claim))
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion}}
		err = t.write(ctx, func(ctx context.Context) error {
			return t.options.Client.ResourceV1().ResourceClaims(key.Namespace).Delete(ctx, key.Name, options)
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// deleteLeftoverClaim deletes the claim that an earlier binding of the pod left behind.
func (t *Task) deleteLeftoverClaim(ctx context.Context, ref eventlog.Ref) error {
	err := conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error {
		claim, err := t.getClaim(ctx, ref)
		if claim == nil || err != nil {
			return err
		}
		// The decision may be old, and another scheduler may have bound the pod with this claim since.
		pod, err := t.getOwnPod(ctx)
		if err != nil || !bindable(pod) {
			return err
		}
		return t.deleteExtendedClaim(ctx, claim)
	})
	return errors.Wrapf(err, "deleting claim %s", ref.Key)
}
