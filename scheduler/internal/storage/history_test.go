package storage_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/berth-scheduler/berth/eventlog"
	st "github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

// dice draws objects from so few names that they keep running into each other.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) name(prefix string, of int) string { return fmt.Sprint(prefix, d.IntN(of)) }

func (d dice) node() string   { return d.name("node", 3) }
func (d dice) zone() string   { return d.name("zone", 2) }
func (d dice) class() string  { return d.name("class", 2) }
func (d dice) claim() string  { return d.name("claim", 5) }
func (d dice) volume() string { return d.name("pv", 6) }

func (d dice) object() eventlog.Object {
	switch n := d.IntN(20); {
	case n < 1:
		return st.Node(d.node(), d.zone())
	case n < 3:
		return d.csiNode()
	case n < 4:
		return d.storageClass()
	case n < 5:
		return &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: st.Driver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(d.oneIn(2))}}
	case n < 6:
		return &storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Namespace: "csi", Name: d.name("pool", 2)}, StorageClassName: d.class(), Capacity: new(st.Storage(d.IntN(4))["storage"]),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: d.zone()}},
		}
	case n < 8:
		return &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: d.name("attachment", 3)}, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: st.Driver, NodeName: d.node(), Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(d.volume())},
		}}
	case n < 13:
		return d.persistentVolume()
	case n < 17:
		return d.volumeClaim(d.claim())
	default:
		return d.pod(d.name("running", 3), d.node())
	}
}

func (d dice) csiNode() *storagev1.CSINode {
	node := st.CSINode(d.node(), d.Int32N(3))
	if d.oneIn(2) {
		node.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: plugins.AWSEBSInTreePluginName}
	}
	return node
}

func (d dice) storageClass() *storagev1.StorageClass {
	class := st.Class(d.class(), []string{st.Driver, "kubernetes.io/no-provisioner", plugins.AWSEBSInTreePluginName}[d.IntN(3)])
	if d.oneIn(8) {
		class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	}
	if d.oneIn(3) {
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: []string{d.zone()}}},
		}}
	}
	return class
}

func (d dice) persistentVolume() *corev1.PersistentVolume {
	pv := st.Volume(d.volume(), d.class(), 1+d.IntN(3), corev1.LabelHostname, d.node())
	if d.oneIn(3) {
		pv.Labels = map[string]string{corev1.LabelTopologyZone: d.zone()}
	}
	if d.oneIn(4) {
		pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: d.name("vol-", 2)}}
	}
	if d.oneIn(6) {
		pv.Status.Phase = corev1.VolumePending
	}
	if d.oneIn(4) {
		return st.For(d.claim(), pv)
	}
	return pv
}

func (d dice) volumeClaim(name string) *corev1.PersistentVolumeClaim {
	claim := st.Claim(name, d.class(), 1+d.IntN(3))
	switch d.IntN(8) {
	case 0:
		return st.Selecting(d.node(), claim)
	case 1:
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		return st.BoundTo(d.volume(), claim)
	case 2, 3:
		return st.BoundTo(d.volume(), claim)
	default:
		return claim
	}
}

func (d dice) pod(name, node string) *corev1.Pod {
	pod := st.Pod(name, node, []string{d.claim(), d.claim()}[:1+d.IntN(2)]...)
	if d.oneIn(3) {
		source := corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: d.name("vol-", 2)}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "inline", VolumeSource: source})
	}
	return pod
}
