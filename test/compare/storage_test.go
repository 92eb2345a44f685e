package compare

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/scheduler/config"
)

const csiDriver = "disks.example.com"

var readWriteOnce = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}

// addStorage makes a class of local disks, one that provisions where there is capacity, and claims in every state.
func (s *scenario) addStorage() {
	wait := new(storagev1.VolumeBindingWaitForFirstConsumer)
	s.add(
		&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: csiDriver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "local"}, Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: wait},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "immediate"}, Provisioner: csiDriver},
		&storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: "dynamic"}, Provisioner: csiDriver, VolumeBindingMode: wait,
			AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
				{Key: corev1.LabelTopologyZone, Values: some(s.dice, zones...)},
			}}},
		})
	for _, zone := range zones {
		s.add(&storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Name: zone}, StorageClassName: "dynamic", Capacity: new(s.quantity(10, 80, "Gi")),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: zone}},
		})
	}
	for _, name := range s.nodeNames() {
		s.add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: csiDriver, NodeID: name, Allocatable: &storagev1.VolumeNodeResources{Count: new(1 + s.Int32N(4))}},
		}}})
		for i := range s.between(0, 2) {
			disk := s.volume(fmt.Sprint(name, "-disk-", i), "local")
			disk.Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/disk"}
			disk.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelHostname, name)}
			s.add(disk)
		}
	}
	for _, class := range []string{"local", "local", "local", "dynamic", "dynamic", "dynamic", "immediate"} {
		s.add(s.volumeClaim(class))
	}
	for range 3 {
		s.addBoundClaim()
	}
}

func nodesWith(key string, values ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values},
	}}}}
}

func (s *scenario) volume(name, class string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, AccessModes: readWriteOnce,
			Capacity: corev1.ResourceList{corev1.ResourceStorage: s.quantity(10, 100, "Gi")},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
}

func (s *scenario) volumeClaim(class string) *corev1.PersistentVolumeClaim {
	name := fmt.Sprint(class, "-", len(s.volumeClaims))
	s.volumeClaims = append(s.volumeClaims, name)
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class, AccessModes: readWriteOnce,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: s.quantity(5, 70, "Gi")}},
		},
	}
}

func (s *scenario) addBoundClaim() string {
	claim := s.volumeClaim("dynamic")
	disk := s.volume("for-"+claim.Name, "dynamic")
	disk.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: disk.Name}
	disk.Spec.ClaimRef, disk.Status.Phase = &corev1.ObjectReference{Namespace: "default", Name: claim.Name}, corev1.VolumeBound
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	claim.Spec.VolumeName, claim.Status.Phase = disk.Name, corev1.ClaimBound
	switch s.IntN(4) {
	case 0:
		disk.Labels = map[string]string{corev1.LabelTopologyZone: pick(s.dice, "east", "west__north")}
	case 1:
		disk.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelTopologyZone, some(s.dice, zones...)...)}
	case 2:
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		disk.Spec.AccessModes = claim.Spec.AccessModes
	}
	s.add(disk, claim)
	return claim.Name
}

func (s *scenario) mountBoundClaim(pod *corev1.Pod) { mount(pod, s.addBoundClaim()) }

func (s *scenario) mountClaims(pod *corev1.Pod) {
	first := s.IntN(len(s.volumeClaims))
	for i := range pick(s.dice, 1, 1, 2, 3) {
		mount(pod, s.volumeClaims[(first+i)%len(s.volumeClaims)])
	}
	if s.chance(4) {
		mount(pod, "missing")
	}
}

func mount(pod *corev1.Pod, claim string) {
	pod.Namespace = "default"
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})
}

// removeCSIDrivers leaves some nodes without the driver, or without a CSINode, and mostly has the driver mind that.
func (s *scenario) removeCSIDrivers() {
	for driver := range each[*storagev1.CSIDriver](s) {
		if config.Reached(s.release, "1.36") {
			driver.Spec.PreventPodSchedulingIfMissing = new(s.chance(80))
		}
	}
	for node := range each[*storagev1.CSINode](s) {
		if s.chance(15) {
			node.Spec.Drivers[0].Name = "other." + csiDriver
		}
	}
	s.objects = slices.DeleteFunc(s.objects, func(object runtime.Object) bool {
		_, isCSINode := object.(*storagev1.CSINode)
		return isCSINode && s.chance(15)
	})
}

// addNodeCapacities makes a class whose capacity differs by node. No two capacities of a class cover one node, since
// kube-scheduler would score by either, and each has a capacity, since it crashes on one that has only a maximum size.
func (s *scenario) addNodeCapacities() {
	s.add(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "per-node"}, Provisioner: csiDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	for _, node := range s.nodeNames() {
		capacity := &storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Name: node}, StorageClassName: "per-node", Capacity: new(s.quantity(30, 200, "Gi")),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}},
		}
		if s.chance(25) {
			capacity.MaximumVolumeSize = new(s.quantity(30, 100, "Gi"))
		}
		s.add(capacity)
	}
	var claims []string
	for range 3 {
		claim := s.volumeClaim("per-node")
		s.add(claim)
		claims = append(claims, claim.Name)
	}
	for _, pod := range s.probes {
		if s.leaning(volumes, 35) {
			for _, claim := range some(s.dice, claims...) {
				mount(pod, claim)
			}
		}
	}
}
