package storage

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"
)

// InTreePlugin returns the migrated in-tree plugin that serves a volume, or "".
func InTreePlugin(volume *corev1.PersistentVolume) string {
	source := &volume.Spec
	switch {
	case source.AWSElasticBlockStore != nil:
		return plugins.AWSEBSInTreePluginName
	case source.GCEPersistentDisk != nil:
		return plugins.GCEPDInTreePluginName
	case source.AzureDisk != nil:
		return plugins.AzureDiskInTreePluginName
	case source.Cinder != nil:
		return plugins.CinderInTreePluginName
	case source.PortworxVolume != nil:
		return plugins.PortworxVolumePluginName
	default:
		return ""
	}
}

// Migrated reports whether a CSINode, which may be nil, says that a CSI driver has taken over from an in-tree plugin.
func Migrated(node *storagev1.CSINode, plugin string) bool {
	return node != nil && slices.Contains(strings.Split(node.Annotations[corev1.MigratedPluginsAnnotationKey], ","), plugin)
}

// Translate returns a copy of an in-tree volume as its CSI driver sees it.
func Translate(volume *corev1.PersistentVolume) (*corev1.PersistentVolume, error) {
	translated, err := csitranslation.New().TranslateInTreePVToCSI(klog.Logger{}, volume)
	return translated, errors.Wrapf(err, "could not translate pv %q", volume.Name)
}

// TranslateInline returns the CSI form of a volume that a pod spells out, or nil if it has none.
func TranslateInline(volume *corev1.Volume, namespace string) *corev1.CSIPersistentVolumeSource {
	if volume.AWSElasticBlockStore == nil && volume.GCEPersistentDisk == nil && volume.AzureDisk == nil &&
		volume.Cinder == nil && volume.PortworxVolume == nil {
		return nil
	}
	translated, err := csitranslation.New().TranslateInTreeInlineVolumeToCSI(klog.Logger{}, volume, namespace)
	if err != nil {
		return nil
	}
	return translated.Spec.CSI
}
