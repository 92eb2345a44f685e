package manifest

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// makeClaims makes the claims that a pod's templates ask for.
func (a *admission) makeClaims(e *entry, pod *corev1.Pod) error {
	for i := range pod.Spec.Volumes {
		source := pod.Spec.Volumes[i].Ephemeral
		if source == nil || source.VolumeClaimTemplate == nil {
			continue
		}
		template := source.VolumeClaimTemplate.DeepCopy()
		meta := madeBy(e, &template.ObjectMeta)
		meta.Name = ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i])
		if err := a.ensureVolumeClaim(e, &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: template.Spec}); err != nil {
			return err
		}
	}
	made := map[string]bool{}
	for _, status := range pod.Status.ResourceClaimStatuses {
		made[status.Name] = true
	}
	for _, wanted := range pod.Spec.ResourceClaims {
		if wanted.ResourceClaimTemplateName == nil || made[wanted.Name] {
			continue
		}
		made[wanted.Name] = true
		if err := a.makeResourceClaim(e, pod, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (a *admission) ensureVolumeClaim(maker *entry, claim *corev1.PersistentVolumeClaim) error {
	if find[*corev1.PersistentVolumeClaim](a, claim.Namespace, claim.Name) != nil {
		return nil
	}
	return a.createClaim(&entry{object: claim, kind: kindVolumeClaim, maker: maker}, claim.Size())
}

// createClaim counts a claim against the workloads' memory, unless it is for a pod that is written out in a file.
func (a *admission) createClaim(claim *entry, encodedSize int) error {
	if claim.maker.kind != kindPod || claim.maker.maker != nil {
		// A decoded claim is several times the size of an encoded one.
		if err := a.reserve(claim.maker, 1024+4*encodedSize); err != nil {
			return err
		}
	}
	return a.create(claim)
}

func (a *admission) makeResourceClaim(e *entry, pod *corev1.Pod, wanted corev1.PodResourceClaim) error {
	template := find[*resourcev1.ResourceClaimTemplate](a, pod.Namespace, *wanted.ResourceClaimTemplateName).DeepCopy()
	if template == nil {
		a.notes.add(e, "waits for ResourceClaimTemplate "+*wanted.ResourceClaimTemplateName+", which is missing")
		return nil
	}
	claim := &resourcev1.ResourceClaim{ObjectMeta: madeBy(e, &template.Spec.ObjectMeta), Spec: template.Spec.Spec}
	claim.GenerateName = pod.Name + "-" + wanted.Name + "-"
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, "resource.kubernetes.io/pod-claim-name", wanted.Name)
	if err := a.createClaim(&entry{object: claim, kind: kindResourceClaim, maker: e}, claim.Size()); err != nil {
		return err
	}
	status := corev1.PodResourceClaimStatus{Name: wanted.Name, ResourceClaimName: new(claim.Name)}
	pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, status)
	return nil
}

// madeBy returns the metadata of an object that owner makes from a template. The caller adds the name.
func madeBy(owner *entry, template *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.object.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations, OwnerReferences: controlledBy(owner),
	}
}
