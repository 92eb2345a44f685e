package volumebinding

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Name is the plugin's name in a configuration.
const Name = "VolumeBinding"

// Annotations are those that the plugin reads.
var Annotations = []string{
	corev1.BetaStorageClassAnnotation, corev1.MigratedPluginsAnnotationKey, volumehelpers.AnnBindCompleted, volumehelpers.AnnSelectedNode,
}

type plugin struct {
	shape []configv1.UtilizationShapePoint // empty unless capacity is scored
}

// New returns the plugin.
func New(s framework.Settings) (framework.Plugin, error) {
	if !s.Behaviours.StorageCapacityScoring {
		return &plugin{}, nil
	}
	return &plugin{shape: s.Args.VolumeBinding.Shape}, nil
}

func (*plugin) Scope() framework.Scope { return framework.Everything }

func (*plugin) PreFilter(in framework.Input) framework.Filtering {
	if len(in.Pod.Value.Spec.Volumes) == 0 {
		return framework.Filtering{}
	}
	claims, reject := usableClaims(in)
	if len(claims) == 0 {
		return framework.Filtering{Reject: reject}
	}
	f, err := newFilter(in.Cluster, claims)
	if err != nil {
		return framework.Filtering{Err: err}
	}
	if slices.ContainsFunc(f.bound, func(b *boundClaim) bool { return b.translationErr != nil }) {
		return framework.Filtering{Filter: f} // it may abort the attempt, so the core must ask about every node
	}
	within := f.fewNodes()
	return framework.Filtering{Filter: &cachingFilter{filter: f, confined: within != nil}, Within: within}
}

// usableClaims returns the pod's claims, each once, if every one is bound or waits for its first consumer.
func usableClaims(in framework.Input) (claims []*corev1.PersistentVolumeClaim, reject string) {
	seen := map[string]bool{}
	for name, source := range storage.Claims(in.Pod) {
		claim := storage.Claim(in.Cluster, in.Pod.Namespace, name)
		if reject := whyUnusable(in.Pod.Value, name, claim, source.Ephemeral != nil); reject != "" {
			return nil, reject
		}
		if !seen[name] {
			seen[name] = true
			claims = append(claims, claim)
		}
	}
	for _, claim := range claims {
		if !isBound(claim) && (claim.Spec.VolumeName != "" || !storage.DelaysBinding(storage.Class(in.Cluster, claim))) {
			return nil, "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	return claims, ""
}

func whyUnusable(pod *corev1.Pod, name string, claim *corev1.PersistentVolumeClaim, isEphemeral bool) string {
	switch {
	case claim == nil && isEphemeral:
		return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
	case claim == nil:
		return storage.NotFound("persistentvolumeclaim", name)
	case claim.Status.Phase == corev1.ClaimLost:
		return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
	case isEphemeral && !metav1.IsControlledBy(claim, pod):
		return fmt.Sprintf("PVC %s/%s was not created for pod %s/%s (pod is not owner)", claim.Namespace, claim.Name, pod.Namespace, pod.Name)
	}
	return ""
}
