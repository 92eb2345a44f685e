package main

import (
	_ "embed"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
)

//go:embed sample.yaml
var sampleYAML []byte

// sample is a small cluster in which every plugin has something to do. The play makes copies of its objects.
type sample struct {
	Pod         *corev1.Pod
	Victim      *corev1.Pod
	Node        *corev1.Node
	Namespace   *corev1.Namespace
	Service     *corev1.Service
	Budget      *policyv1.PodDisruptionBudget
	Class       *storagev1.StorageClass
	CSINode     *storagev1.CSINode
	Volume      *corev1.PersistentVolume
	VolumeClaim *corev1.PersistentVolumeClaim
	DeviceClaim *resourcev1.ResourceClaim
}

var parsedSample = sync.OnceValue(func() *sample {
	s := &sample{}
	check(yaml.UnmarshalStrict(sampleYAML, s))
	return s
})

// newSample returns a sample whose growable objects are its own.
func newSample() *sample {
	s := *parsedSample()
	s.Pod, s.Node, s.Budget = s.Pod.DeepCopy(), s.Node.DeepCopy(), s.Budget.DeepCopy()
	s.Volume, s.VolumeClaim = s.Volume.DeepCopy(), s.VolumeClaim.DeepCopy()
	s.DeviceClaim = s.DeviceClaim.DeepCopy()
	return &s
}

func (s *sample) growable() []eventlog.Object {
	return []eventlog.Object{s.Pod, s.Node, s.Budget, s.Volume, s.VolumeClaim, s.DeviceClaim}
}

// completePod adds what the kubelet and the claim controller would, after a list of the spec was grown.
func completePod(pod *corev1.Pod) {
	status := &pod.Status
	for _, container := range pod.Spec.Containers[min(len(status.ContainerStatuses), len(pod.Spec.Containers)):] {
		reported := status.ContainerStatuses[0]
		reported.Name = container.Name
		status.ContainerStatuses = append(status.ContainerStatuses, reported)
	}
	for _, claim := range pod.Spec.ResourceClaims {
		reported := func(s corev1.PodResourceClaimStatus) bool { return s.Name == claim.Name }
		if !slices.ContainsFunc(status.ResourceClaimStatuses, reported) {
			status.ResourceClaimStatuses = append(status.ResourceClaimStatuses, corev1.PodResourceClaimStatus{Name: claim.Name})
		}
	}
}

func amount(text string) resource.Quantity { return resource.MustParse(text) }

// named returns a copy of an object under another name.
func named[T eventlog.Object](object T, name string) T {
	copied, _ := object.DeepCopyObject().(T)
	copied.SetName(name)
	copied.SetUID(uidOf(copied.GetNamespace(), name))
	return copied
}
