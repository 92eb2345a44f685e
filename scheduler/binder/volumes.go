package binder

import (
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	conflicts "k8s.io/client-go/util/retry"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	volumeStage   = `running PreBind plugin "VolumeBinding"`
	volumeFailure = volumeStage + ": binding volumes: "
)

// writeVolumes asks the PV controller or a provisioner for each volume.
// Each write is guarded by the version that was just read, so two claims can never take one volume.
func (t *Task) writeVolumes(ctx context.Context) error {
	for _, choice := range t.order.Volumes {
		write := t.claimVolume
		if choice.Volume == "" {
			write = t.selectNode
		}
		err := conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error { return write(ctx, choice) })
		if apierrors.IsConflict(err) {
			// Opaque hides the status code, so that the task tries again. An edit of the volume must not cost the pod its node.
			err = errors.Opaque(err)
		}
		if err != nil {
			return errors.Wrap(err, volumeStage)
		}
	}
	return nil
}

func (t *Task) awaitVolumesBeforeClaims(context.Context) error {
	if len(t.order.Volumes) > 0 && !t.order.Behaviours.PreBindsSideBySide {
		t.last.next = awaitVolumes
	}
	return nil
}

// awaitVolumesAfterClaims lets a driver prepare the pod's devices while a provisioner makes its volumes. It comes
// after the wait for the devices, because a volume's failure ends that wait too, so whichever fails is noticed at once.
func (t *Task) awaitVolumesAfterClaims(context.Context) error {
	if len(t.order.Volumes) > 0 && t.order.Behaviours.PreBindsSideBySide {
		t.last.next = awaitVolumes
	}
	return nil
}

func (t *Task) claimVolume(ctx context.Context, choice eventlog.VolumeChoice) error {
	volumes := t.options.Client.CoreV1().PersistentVolumes()
	claim := choice.Claim
	pv, err := getWith(ctx, t, volumes.Get, choice.Volume)
	if err != nil {
		return err
	}
	ref := pv.Spec.ClaimRef
	if ref != nil && !refersTo(ref, claim) {
		return permanent(errors.Newf("pv %q was taken by another claim", pv.Name))
	}
	if ref == nil || ref.UID == "" {
		if err := t.checkClaimAndVolume(ctx, pv, claim); err != nil {
			return err
		}
		var patch struct {
			Metadata metadata `json:"metadata"`
			Spec     struct {
				ClaimRef corev1.ObjectReference `json:"claimRef"`
			} `json:"spec"`
		}
		patch.Spec.ClaimRef = corev1.ObjectReference{Kind: "PersistentVolumeClaim", APIVersion: "v1", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
		patch.Metadata = preconditions(pv.UID, pv.ResourceVersion)
		if ref == nil {
			patch.Metadata = patch.Metadata.annotate(volume.AnnBoundByController, "yes")
		}
		pv, err = patchWith(ctx, t, volumes.Patch, pv.Name, types.MergePatchType, patch)
		if err != nil {
			return err
		}
	}
	t.recordWrite(eventlog.KindPersistentVolume, eventlog.Key{Name: pv.Name}, versionOf(pv))
	return nil
}

// refersTo reports whether a volume's claimRef means this claim. One that an administrator wrote may have no UID.
func refersTo(ref *corev1.ObjectReference, claim eventlog.Ref) bool {
	return ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
}

// checkClaimAndVolume protects the data on a volume. A volume that names a claim which is gone, or which is bound to
// another volume, is released and may be wiped. The claim is read only for an inherited order, which can be of any
// age.
func (t *Task) checkClaimAndVolume(ctx context.Context, pv *corev1.PersistentVolume, ref eventlog.Ref) error {
	if pv.DeletionTimestamp != nil {
		return permanent(errors.Newf("pv %q is being deleted", pv.Name))
	}
	if !t.order.Inherited {
		return nil
	}
	claim, err := t.getVolumeClaim(ctx, ref)
	if err == nil && claim.Spec.VolumeName != "" && claim.Spec.VolumeName != pv.Name {
		return permanent(errors.Newf("PVC %q was bound to pv %q", claim.Name, claim.Spec.VolumeName))
	}
	return err
}

func (t *Task) getVolumeClaim(ctx context.Context, ref eventlog.Ref) (*corev1.PersistentVolumeClaim, error) {
	claim, err := getWith(ctx, t, t.options.Client.CoreV1().PersistentVolumeClaims(ref.Namespace).Get, ref.Name)
	if err == nil && claim.UID != ref.UID {
		return nil, permanent(errors.Newf("PVC %q was replaced", ref.Name))
	}
	return claim, err
}

// selectNode asks the claim's provisioner for a volume on the order's node.
func (t *Task) selectNode(ctx context.Context, choice eventlog.VolumeChoice) error {
	claims := t.options.Client.CoreV1().PersistentVolumeClaims(choice.Claim.Namespace)
	claim, err := t.getVolumeClaim(ctx, choice.Claim)
	if err != nil {
		return err
	}
	switch selected := claim.Annotations[volume.AnnSelectedNode]; {
	case selected == "" && claim.Spec.VolumeName == "":
		patch := metadataPatch{Metadata: preconditions(claim.UID, claim.ResourceVersion).annotate(volume.AnnSelectedNode, t.order.Node)}
		claim, err = patchWith(ctx, t, claims.Patch, claim.Name, types.MergePatchType, patch)
		if err != nil {
			return err
		}
	case selected != "" && selected != t.order.Node:
		return permanent(errors.Newf("PVC %q is being provisioned for the node %q", claim.Name, selected))
	}
	t.recordWrite(eventlog.KindPersistentVolumeClaim, choice.Claim.Key, versionOf(claim))
	return nil
}
