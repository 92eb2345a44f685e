package nodevolumelimits

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// volume is what counts towards a driver's limit on a node. The zero value counts for none.
type volume struct {
	driver, handle string
	unprovisioned  bool // the handle is then the claim's namespace and name
	inTree         bool // it has a CSI driver only on nodes with a CSINode
	ifMigrated     bool // in-tree Portworx, which counts only on nodes that have migrated it
}

func (v volume) compare(other volume) int {
	return cmp.Or(strings.Compare(v.driver, other.driver), strings.Compare(v.handle, other.handle))
}

// identity is equal for two mentions of one volume.
func (v volume) identity() volume {
	v.inTree = false
	v.ifMigrated = false
	return v
}

// distinct sorts volumes by driver and handle, and keeps the first mention of each.
func distinct(volumes []volume) []volume {
	slices.SortStableFunc(volumes, volume.compare)
	return slices.CompactFunc(volumes, func(a, b volume) bool { return a.identity() == b.identity() })
}

// portworxMigrated reports whether in-tree Portworx volumes count on the node of a CSINode, which may be nil.
func portworxMigrated(c *cluster.Cluster, csiNode *storagev1.CSINode) bool {
	return csiNode != nil && c.Behaviours.PortworxNeedsNoAnnotation || storage.Migrated(csiNode, plugins.PortworxVolumePluginName)
}

// csiDrivers maps an in-tree provisioner to its CSI driver, or to "" if its volumes do not count.
var csiDrivers = map[string]string{
	plugins.AWSEBSInTreePluginName:    plugins.AWSEBSDriverName,
	plugins.GCEPDInTreePluginName:     plugins.GCEPDDriverName,
	plugins.AzureDiskInTreePluginName: plugins.AzureDiskDriverName,
	plugins.CinderInTreePluginName:    plugins.CinderDriverName,
	plugins.PortworxVolumePluginName:  plugins.PortworxDriverName,
	plugins.AzureFileInTreePluginName: "",
	plugins.VSphereInTreePluginName:   "",
	"kubernetes.io/no-provisioner":    "",
}

// appendVolumes appends those of a pod's volumes that count for some driver.
func appendVolumes(volumes []volume, c *cluster.Cluster, pod *cluster.Pod) []volume {
	for i := range pod.Value.Spec.Volumes {
		var v volume
		source := &pod.Value.Spec.Volumes[i]
		if name := storage.ClaimName(pod, source); name != "" {
			v = claimedVolume(c, storage.Claim(c, pod.Namespace, name))
		} else if csi := storage.TranslateInline(source, pod.Namespace); csi != nil {
			v = volume{driver: csi.Driver, handle: csi.VolumeHandle, inTree: true, ifMigrated: source.PortworxVolume != nil}
		}
		if v.driver != "" {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

func claimedVolume(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) volume {
	if claim == nil {
		return volume{}
	}
	if pv := storage.Volume(c, claim.Spec.VolumeName); pv != nil {
		return persistentVolume(pv)
	}
	class := storage.Class(c, claim)
	if class == nil {
		return volume{}
	}
	driver, inTree := csiDrivers[class.Provisioner]
	if !inTree {
		driver = class.Provisioner
	}
	portworx := class.Provisioner == plugins.PortworxVolumePluginName
	return volume{driver: driver, handle: claim.Namespace + "/" + claim.Name, unprovisioned: true, inTree: inTree, ifMigrated: portworx}
}

func persistentVolume(pv *corev1.PersistentVolume) volume {
	csi := pv.Spec.CSI
	if storage.InTreePlugin(pv) != "" {
		// No driver attaches what cannot be translated.
		if translated, err := storage.Translate(pv); err == nil {
			csi = translated.Spec.CSI
		}
	}
	if csi == nil {
		return volume{}
	}
	return volume{driver: csi.Driver, handle: csi.VolumeHandle, inTree: pv.Spec.CSI == nil, ifMigrated: pv.Spec.PortworxVolume != nil}
}
