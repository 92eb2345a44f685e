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

// writeVolumes asks the PV controller or a provisioner for each volume, and parks the task.
// Each write is guarded by the version that was just read, so two claims can never take one volume.
func (t *Task) writeVolumes(ctx context.Context) error {
	for _, choice := range t.order.Volumes {
		write := t.claimVolume
		if choice.Volume == "" {
			write = t.selectNode
		}
		err := conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error { return write(ctx, choice) })
		if apierrors.IsConflict(err) {
			// Without its status the error is no refusal, so the task rests and tries again: mere edits never cost a reservation.
			err = errors.Opaque(err)
		}
		if err != nil {
			return errors.Wrap(err, volumeStage)
		}
	}
	if len(t.order.Volumes) > 0 {
		t.last.next = park
	}
	return nil
}

func (t *Task) claimVolume(ctx context.Context, choice eventlog.VolumeChoice) error {
	volumes, claim := t.options.Client.CoreV1().PersistentVolumes(), choice.Claim
	pv, err := getObject(ctx, t, volumes.Get, choice.Volume)
	if err != nil {
		return err
	}
	ref := pv.Spec.ClaimRef
	if ref != nil && (ref.Namespace != claim.Namespace || ref.Name != claim.Name || ref.UID != "" && ref.UID != claim.UID) {
		return refusal(errors.Newf("pv %q was taken by another claim", pv.Name))
	}
	if ref == nil || ref.UID == "" {
		if err := t.stillWanted(ctx, pv, claim); err != nil {
			return err
		}
		var patch struct {
			Metadata metadata `json:"metadata"`
			Spec     struct {
				ClaimRef corev1.ObjectReference `json:"claimRef"`
			} `json:"spec"`
		}
		patch.Spec.ClaimRef = corev1.ObjectReference{Kind: "PersistentVolumeClaim", APIVersion: "v1", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
		patch.Metadata = guard(pv.UID, pv.ResourceVersion)
		if ref == nil {
			patch.Metadata = patch.Metadata.annotate(volume.AnnBoundByController, "yes")
		}
		pv, err = patchObject(ctx, t, volumes.Patch, pv.Name, types.MergePatchType, patch)
		if err != nil {
			return err
		}
	}
	t.wrote(eventlog.KindPersistentVolume, eventlog.Key{Name: pv.Name}, versionOf(pv))
	return nil
}

// stillWanted guards the data on a volume: one that names a claim which is gone, or is
// bound to another, is released and may be wiped. An inherited order can be of any age.
func (t *Task) stillWanted(ctx context.Context, pv *corev1.PersistentVolume, ref eventlog.Ref) error {
	if pv.DeletionTimestamp != nil {
		return refusal(errors.Newf("pv %q is being deleted", pv.Name))
	}
	if !t.order.Inherited {
		return nil
	}
	claim, err := t.getVolumeClaim(ctx, ref)
	if err == nil && claim.Spec.VolumeName != "" && claim.Spec.VolumeName != pv.Name {
		return refusal(errors.Newf("PVC %q was bound to pv %q", claim.Name, claim.Spec.VolumeName))
	}
	return err
}

func (t *Task) getVolumeClaim(ctx context.Context, ref eventlog.Ref) (*corev1.PersistentVolumeClaim, error) {
	claim, err := getObject(ctx, t, t.options.Client.CoreV1().PersistentVolumeClaims(ref.Namespace).Get, ref.Name)
	if err == nil && claim.UID != ref.UID {
		return nil, refusal(errors.Newf("PVC %q was replaced", ref.Name))
	}
	return claim, err
}

func (t *Task) selectNode(ctx context.Context, choice eventlog.VolumeChoice) error {
	claims := t.options.Client.CoreV1().PersistentVolumeClaims(choice.Claim.Namespace)
	claim, err := t.getVolumeClaim(ctx, choice.Claim)
	if err != nil {
		return err
	}
	switch selected := claim.Annotations[volume.AnnSelectedNode]; {
	case selected == "" && claim.Spec.VolumeName == "":
		patch := struct {
			Metadata metadata `json:"metadata"`
		}{guard(claim.UID, claim.ResourceVersion).annotate(volume.AnnSelectedNode, t.order.Node)}
		claim, err = patchObject(ctx, t, claims.Patch, claim.Name, types.MergePatchType, patch)
		if err != nil {
			return err
		}
	case selected != "" && selected != t.order.Node:
		return refusal(errors.Newf("PVC %q is being provisioned for the node %q", claim.Name, selected))
	}
	t.wrote(eventlog.KindPersistentVolumeClaim, choice.Claim.Key, versionOf(claim))
	return nil
}
