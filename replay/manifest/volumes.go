package manifest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

func isDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

func completeVolume(c *checker, pv *corev1.PersistentVolume) {
	setDefault(&pv.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	c.modes(pv.Spec.AccessModes, *pv.Spec.VolumeMode)
	c.quantities(specPath.Child("capacity"), pv.Spec.Capacity)
	c.require(specPath.Child("capacity", "storage"), !pv.Spec.Capacity.Storage().IsZero())
	if pv.Spec.NodeAffinity != nil {
		c.nodeSelector(specPath.Child("nodeAffinity", "required"), pv.Spec.NodeAffinity.Required)
	}
	phase := corev1.VolumeAvailable
	ref := pv.Spec.ClaimRef
	if ref != nil {
		ref.Namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault)
		if ref.UID != "" {
			phase = corev1.VolumeBound
		}
	}
	pv.Status.Phase = cmp.Or(pv.Status.Phase, phase)
}

// completeVolumeClaim leaves the phase to bindClaims.
func (a *admission) completeVolumeClaim(c *checker, claim *corev1.PersistentVolumeClaim) {
	spec := &claim.Spec
	setDefault(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	c.modes(spec.AccessModes, *spec.VolumeMode)
	c.labelSelector(specPath.Child("selector"), spec.Selector)
	c.plain(specPath.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""))
	c.quantities(specPath.Child("resources", "requests"), spec.Resources.Requests)
	c.require(specPath.Child("resources", "requests", "storage"), !spec.Resources.Requests.Storage().IsZero())
	if !volume.PersistentVolumeClaimHasClass(claim) && a.defaultStorageClass != nil {
		spec.StorageClassName = new(a.defaultStorageClass.Name)
	}
}

func (c *checker) modes(access []corev1.PersistentVolumeAccessMode, mode corev1.PersistentVolumeMode) {
	c.require(specPath.Child("accessModes"), len(access) > 0)
	for i, one := range access {
		oneOf(c, specPath.Child("accessModes").Index(i), one, corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadOnlyMany, corev1.ReadWriteMany)
	}
	oneOf(c, specPath.Child("volumeMode"), mode, corev1.PersistentVolumeFilesystem, corev1.PersistentVolumeBlock)
}

// bindClaims plays the volume controller for claims that do not wait for a pod. A stated phase stands.
func (a *admission) bindClaims() {
	var named, unnamed []*entry
	for _, e := range a.admitted {
		claim, isClaim := e.object.(*corev1.PersistentVolumeClaim)
		switch {
		case !isClaim || e.fromServer || a.cluster[e.id()] != nil:
		case claim.Spec.VolumeName != "":
			named = append(named, e)
		default:
			unnamed = append(unnamed, e)
		}
	}
	if len(named)+len(unnamed) == 0 {
		return
	}
	index := newVolumeIndex(a.volumesToBind())
	// A claim that names its volume goes first, so that no other takes it.
	for _, e := range slices.Concat(named, unnamed) {
		claim, _ := e.object.(*corev1.PersistentVolumeClaim)
		if claim.Status.Phase == "" || claim.Status.Phase == corev1.ClaimBound {
			a.bindClaim(e, claim, index)
		}
		claim.Status.Phase = cmp.Or(claim.Status.Phase, corev1.ClaimPending)
	}
}

// volumesToBind returns the set's own volumes, and copies of the available ones that must stay as they are.
func (a *admission) volumesToBind() (volumes []*corev1.PersistentVolume) {
	for _, e := range a.admitted {
		if pv, ok := e.object.(*corev1.PersistentVolume); ok && !e.fromServer {
			volumes = append(volumes, pv)
		}
	}
	for _, pv := range listAll[*corev1.PersistentVolume](a) {
		e := a.inSet[identityOf(kindVolume, "", pv.Name)]
		if (e == nil || e.fromServer) && pv.Status.Phase == corev1.VolumeAvailable {
			volumes = append(volumes, pv.DeepCopy())
		}
	}
	return volumes
}

func (a *admission) bindClaim(e *entry, claim *corev1.PersistentVolumeClaim, volumes *volumeIndex) {
	class := find[*storagev1.StorageClass](a, "", volume.GetPersistentVolumeClaimClass(claim))
	waits := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	pv := volumes.volumeFor(claim, waits)
	if pv == nil && !waits && provisions(class, claim) {
		pv = ProvisionedVolume(claim, class)
		pv.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: kindVolume}
		a.admitted = append(a.admitted, &entry{object: pv, kind: kindVolume, place: e.place, maker: e})
	}
	if pv != nil {
		claim.Spec.VolumeName = pv.Name
		claim.Status.Phase = corev1.ClaimBound
		pv.Status.Phase = corev1.VolumeBound
		pv.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: kindVolumeClaim, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	}
	named := claim.Spec.VolumeName != ""
	switch {
	case named && (claim.Status.Phase == corev1.ClaimBound || metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)):
		claim.Status.Phase = corev1.ClaimBound
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	case named || !waits:
		a.notes.add(e, "stays unbound: no PersistentVolume suits it, and no StorageClass in the input provisions one")
	}
}
