package nodevolumelimits

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// volume is what takes one of a driver's places on a node. The zero value takes none.
type volume struct {
	driver, handle string
	unborn         bool // not provisioned yet; the handle is the claim's namespace and name
	optIn          bool // in-tree Portworx, which counts only on nodes that have migrated it
}

func (v volume) compare(other volume) int {
	return cmp.Or(strings.Compare(v.driver, other.driver), strings.Compare(v.handle, other.handle))
}

// identity is equal for two mentions of one volume.
func (v volume) identity() volume {
	v.optIn = false
	return v
}

func (v volume) same(other volume) bool { return v.identity() == other.identity() }

func distinct(volumes []volume) []volume {
	slices.SortStableFunc(volumes, volume.compare)
	return slices.CompactFunc(volumes, volume.same)
}

// successors maps an in-tree provisioner to its CSI driver, or to "" if its volumes do not count.
var successors = map[string]string{
	plugins.AWSEBSInTreePluginName:    plugins.AWSEBSDriverName,
	plugins.GCEPDInTreePluginName:     plugins.GCEPDDriverName,
	plugins.AzureDiskInTreePluginName: plugins.AzureDiskDriverName,
	plugins.CinderInTreePluginName:    plugins.CinderDriverName,
	plugins.PortworxVolumePluginName:  plugins.PortworxDriverName,
	plugins.AzureFileInTreePluginName: "",
	plugins.VSphereInTreePluginName:   "",
	"kubernetes.io/no-provisioner":    "",
}

func appendVolumes(volumes []volume, c *cluster.Cluster, pod *cluster.Pod) []volume {
	for i := range pod.Value.Spec.Volumes {
		var v volume
		source := &pod.Value.Spec.Volumes[i]
		if name := storage.ClaimName(pod, source); name != "" {
			v = ofClaim(c, storage.Claim(c, pod.Namespace, name))
		} else if csi := storage.TranslateInline(source, pod.Namespace); csi != nil {
			v = volume{driver: csi.Driver, handle: csi.VolumeHandle, optIn: source.PortworxVolume != nil}
		}
		if v.driver != "" {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

func ofClaim(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) volume {
	if claim == nil {
		return volume{}
	}
	if pv := storage.Volume(c, claim.Spec.VolumeName); pv != nil {
		return ofPersistent(pv)
	}
	class := storage.Class(c, claim)
	if class == nil {
		return volume{}
	}
	driver, inTree := successors[class.Provisioner]
	if !inTree {
		driver = class.Provisioner
	}
	return volume{driver, claim.Namespace + "/" + claim.Name, true, class.Provisioner == plugins.PortworxVolumePluginName}
}

func ofPersistent(pv *corev1.PersistentVolume) volume {
	if pv == nil {
		return volume{}
	}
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
	return volume{driver: csi.Driver, handle: csi.VolumeHandle, optIn: pv.Spec.PortworxVolume != nil}
}
