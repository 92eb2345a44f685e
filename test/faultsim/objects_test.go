package faultsim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func amount(name corev1.ResourceName, n int64) corev1.ResourceList {
	return corev1.ResourceList{name: *resource.NewQuantity(n, resource.DecimalSI)}
}

func node(name string, cpu int64) *corev1.Node {
	n := &corev1.Node{ObjectMeta: named(name), Status: corev1.NodeStatus{Allocatable: amount(corev1.ResourceCPU, cpu)}}
	n.Labels, n.Status.Allocatable[corev1.ResourcePods] = map[string]string{corev1.LabelHostname: name}, resource.MustParse("110")
	return n
}

func pod(name string, cpu int64, priority int32) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{
		SchedulerName: "berth", Priority: &priority,
		Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: amount(corev1.ResourceCPU, cpu)}}},
	}}
}

func cpuOf(pod *corev1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Cpu().Value() }

var exclusive = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}

func localVolume(name, node string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{ObjectMeta: named(name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable}}
	pv.Spec.StorageClassName, pv.Spec.AccessModes, pv.Spec.Capacity = "local", exclusive, amount(corev1.ResourceStorage, 1<<30)
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
	return pv
}

func nodeOf(pv *corev1.PersistentVolume) string {
	return pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0]
}

func volumeClaim(name, class string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: named(name), Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class, AccessModes: exclusive,
			Resources: corev1.VolumeResourceRequirements{Requests: amount(corev1.ResourceStorage, 1<<30)},
		},
	}
}

// useVolume gives a pod the claim of its own name.
func useVolume(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{Name: "data"}}
	p.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.Name}
}

// volumeClaimOf and deviceClaimOf are nil for a pod that has none.
func volumeClaimOf(s *server, pod *corev1.Pod) *corev1.PersistentVolumeClaim {
	if len(pod.Spec.Volumes) == 0 {
		return nil
	}
	return find[*corev1.PersistentVolumeClaim](s, pod.Name)
}

func deviceClaimOf(s *server, pod *corev1.Pod) *resourcev1.ResourceClaim {
	if len(pod.Spec.ResourceClaims) == 0 {
		return nil
	}
	return find[*resourcev1.ResourceClaim](s, *pod.Spec.ResourceClaims[0].ResourceClaimName)
}

// gpus has a pool with the node's name.
func gpus(node string, count int) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: named(node), Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, Generation: 1, ResourceSliceCount: 1},
	}}
	for i := range count {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return slice
}

func deviceClaim(name string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(name)}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1,
	}}}
	return claim
}

// deviceOf is empty for a claim that is not allocated.
func deviceOf(claim *resourcev1.ResourceClaim) (node, device string) {
	if claim.Status.Allocation == nil {
		return "", ""
	}
	result := claim.Status.Allocation.Devices.Results[0]
	return result.Pool, result.Pool + "/" + result.Device
}
