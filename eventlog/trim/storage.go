package trim

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for i := range volumes {
		if source := trimVolumeSource(&volumes[i].VolumeSource); source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: volumes[i].Name, VolumeSource: source})
		}
	}
	return kept
}

// trimVolumeSource keeps what says which disk is meant, for the sources that a rule reads.
// Of storage on the node, which stands in the way of a drain, it keeps no path.
func trimVolumeSource(source *corev1.VolumeSource) corev1.VolumeSource {
	kept := corev1.VolumeSource{
		PersistentVolumeClaim: source.PersistentVolumeClaim,
		AWSElasticBlockStore:  trimEBS(source.AWSElasticBlockStore),
		GCEPersistentDisk:     trimGCE(source.GCEPersistentDisk),
		AzureDisk:             trimAzure(source.AzureDisk),
		PortworxVolume:        trimPortworx(source.PortworxVolume),
	}
	if source.Ephemeral != nil {
		kept.Ephemeral = &corev1.EphemeralVolumeSource{}
	}
	if source.HostPath != nil {
		kept.HostPath = &corev1.HostPathVolumeSource{}
	}
	if s := source.EmptyDir; s != nil {
		kept.EmptyDir = &corev1.EmptyDirVolumeSource{Medium: s.Medium}
	}
	if s := source.Image; s != nil {
		kept.Image = &corev1.ImageVolumeSource{Reference: s.Reference}
	}
	if s := source.CSI; s != nil {
		kept.CSI = &corev1.CSIVolumeSource{Driver: s.Driver}
	}
	if s := source.Cinder; s != nil {
		kept.Cinder = &corev1.CinderVolumeSource{VolumeID: s.VolumeID}
	}
	if s := source.ISCSI; s != nil {
		kept.ISCSI = &corev1.ISCSIVolumeSource{IQN: s.IQN, ReadOnly: s.ReadOnly}
	}
	if s := source.RBD; s != nil {
		kept.RBD = &corev1.RBDVolumeSource{CephMonitors: s.CephMonitors, RBDPool: s.RBDPool, RBDImage: s.RBDImage, ReadOnly: s.ReadOnly}
	}
	return kept
}

func trimPersistentSource(source *corev1.PersistentVolumeSource) corev1.PersistentVolumeSource {
	kept := corev1.PersistentVolumeSource{
		AWSElasticBlockStore: trimEBS(source.AWSElasticBlockStore),
		GCEPersistentDisk:    trimGCE(source.GCEPersistentDisk),
		AzureDisk:            trimAzure(source.AzureDisk),
		PortworxVolume:       trimPortworx(source.PortworxVolume),
	}
	if s := source.CSI; s != nil {
		kept.CSI = &corev1.CSIPersistentVolumeSource{Driver: s.Driver, VolumeHandle: s.VolumeHandle}
	}
	if s := source.Cinder; s != nil {
		kept.Cinder = &corev1.CinderPersistentVolumeSource{VolumeID: s.VolumeID}
	}
	return kept
}

func trimEBS(s *corev1.AWSElasticBlockStoreVolumeSource) *corev1.AWSElasticBlockStoreVolumeSource {
	if s == nil {
		return nil
	}
	return &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: s.VolumeID, ReadOnly: s.ReadOnly}
}

func trimGCE(s *corev1.GCEPersistentDiskVolumeSource) *corev1.GCEPersistentDiskVolumeSource {
	if s == nil {
		return nil
	}
	return &corev1.GCEPersistentDiskVolumeSource{PDName: s.PDName, ReadOnly: s.ReadOnly}
}

func trimAzure(s *corev1.AzureDiskVolumeSource) *corev1.AzureDiskVolumeSource {
	if s == nil {
		return nil
	}
	return &corev1.AzureDiskVolumeSource{DiskName: s.DiskName, DataDiskURI: s.DataDiskURI, Kind: s.Kind}
}

func trimPortworx(s *corev1.PortworxVolumeSource) *corev1.PortworxVolumeSource {
	if s == nil {
		return nil
	}
	return &corev1.PortworxVolumeSource{VolumeID: s.VolumeID}
}

func trimPersistentVolume(volume *corev1.PersistentVolume, meta metav1.ObjectMeta) *corev1.PersistentVolume {
	spec := &volume.Spec
	kept := &corev1.PersistentVolume{
		ObjectMeta: meta,
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:    trimPersistentSource(&spec.PersistentVolumeSource),
			Capacity:                  spec.Capacity,
			AccessModes:               spec.AccessModes,
			StorageClassName:          spec.StorageClassName,
			VolumeMode:                spec.VolumeMode,
			NodeAffinity:              spec.NodeAffinity,
			VolumeAttributesClassName: spec.VolumeAttributesClassName,
		},
		Status: corev1.PersistentVolumeStatus{Phase: volume.Status.Phase},
	}
	if ref := spec.ClaimRef; ref != nil {
		kept.Spec.ClaimRef = &corev1.ObjectReference{Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
	}
	return kept
}

func trimVolumeClaim(claim *corev1.PersistentVolumeClaim, meta metav1.ObjectMeta) *corev1.PersistentVolumeClaim {
	spec := &claim.Spec
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: meta,
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:               spec.AccessModes,
			Selector:                  spec.Selector,
			Resources:                 spec.Resources,
			VolumeName:                spec.VolumeName,
			StorageClassName:          spec.StorageClassName,
			VolumeMode:                spec.VolumeMode,
			VolumeAttributesClassName: spec.VolumeAttributesClassName,
		},
		Status: corev1.PersistentVolumeClaimStatus{Phase: claim.Status.Phase},
	}
}

func trimStorageClass(class *storagev1.StorageClass, meta metav1.ObjectMeta) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: meta, Provisioner: class.Provisioner, VolumeBindingMode: class.VolumeBindingMode, AllowedTopologies: class.AllowedTopologies,
	}
}

func trimCSINode(node *storagev1.CSINode, meta metav1.ObjectMeta) *storagev1.CSINode {
	kept := &storagev1.CSINode{ObjectMeta: meta}
	for _, driver := range node.Spec.Drivers {
		kept.Spec.Drivers = append(kept.Spec.Drivers, storagev1.CSINodeDriver{Name: driver.Name, Allocatable: driver.Allocatable})
	}
	return kept
}

func trimCSIDriver(driver *storagev1.CSIDriver, meta metav1.ObjectMeta) *storagev1.CSIDriver {
	return &storagev1.CSIDriver{ObjectMeta: meta, Spec: storagev1.CSIDriverSpec{
		StorageCapacity:               driver.Spec.StorageCapacity,
		PreventPodSchedulingIfMissing: driver.Spec.PreventPodSchedulingIfMissing,
	}}
}

func trimStorageCapacity(capacity *storagev1.CSIStorageCapacity, meta metav1.ObjectMeta) *storagev1.CSIStorageCapacity {
	return &storagev1.CSIStorageCapacity{
		ObjectMeta:        meta,
		NodeTopology:      capacity.NodeTopology,
		StorageClassName:  capacity.StorageClassName,
		Capacity:          copyQuantity(capacity.Capacity),
		MaximumVolumeSize: copyQuantity(capacity.MaximumVolumeSize),
	}
}

// copyQuantity is needed because marshalling a quantity caches its text inside it.
func copyQuantity(quantity *resource.Quantity) *resource.Quantity {
	if quantity == nil {
		return nil
	}
	return new(quantity.DeepCopy())
}

func trimAttachment(attachment *storagev1.VolumeAttachment, meta metav1.ObjectMeta) *storagev1.VolumeAttachment {
	spec := &attachment.Spec
	return &storagev1.VolumeAttachment{ObjectMeta: meta, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: spec.Attacher,
		NodeName: spec.NodeName,
		Source:   storagev1.VolumeAttachmentSource{PersistentVolumeName: spec.Source.PersistentVolumeName},
	}}
}
