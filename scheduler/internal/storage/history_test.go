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

// generator draws objects from so few names that they keep running into each other.
type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) name(prefix string, of int) string { return fmt.Sprint(prefix, g.IntN(of)) }

func (g generator) node() string   { return g.name("node", 3) }
func (g generator) zone() string   { return g.name("zone", 2) }
func (g generator) class() string  { return g.name("class", 2) }
func (g generator) claim() string  { return g.name("claim", 5) }
func (g generator) volume() string { return g.name("pv", 6) }

func (g generator) object() eventlog.Object {
	switch n := g.IntN(20); {
	case n < 1:
		return st.Node(g.node(), g.zone())
	case n < 3:
		return g.csiNode()
	case n < 4:
		return g.storageClass()
	case n < 5:
		return &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: st.Driver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(g.oneIn(2))}}
	case n < 6:
		return &storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Namespace: "csi", Name: g.name("pool", 2)}, StorageClassName: g.class(), Capacity: new(st.Storage(g.IntN(4))["storage"]),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: g.zone()}},
		}
	case n < 8:
		return &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: g.name("attachment", 3)}, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: st.Driver, NodeName: g.node(), Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(g.volume())},
		}}
	case n < 13:
		return g.persistentVolume()
	case n < 17:
		return g.volumeClaim(g.claim())
	default:
		return g.pod(g.name("running", 3), g.node())
	}
}

func (g generator) csiNode() *storagev1.CSINode {
	node := st.CSINode(g.node(), g.Int32N(3))
	if g.oneIn(2) {
		node.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: plugins.AWSEBSInTreePluginName}
	}
	return node
}

func (g generator) storageClass() *storagev1.StorageClass {
	class := st.Class(g.class(), []string{st.Driver, "kubernetes.io/no-provisioner", plugins.AWSEBSInTreePluginName}[g.IntN(3)])
	if g.oneIn(8) {
		class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	}
	if g.oneIn(3) {
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: []string{g.zone()}}},
		}}
	}
	return class
}

func (g generator) persistentVolume() *corev1.PersistentVolume {
	pv := st.Volume(g.volume(), g.class(), 1+g.IntN(3), corev1.LabelHostname, g.node())
	if g.oneIn(2) {
		pv.Spec.NodeAffinity = st.Volume("", "", 0, corev1.LabelTopologyZone, g.zone()).Spec.NodeAffinity
	}
	if g.oneIn(3) {
		pv.Labels = map[string]string{corev1.LabelTopologyZone: g.zone()}
	}
	if g.oneIn(4) {
		pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: g.name("vol-", 2)}}
	}
	if g.oneIn(6) {
		pv.Status.Phase = corev1.VolumePending
	}
	if g.oneIn(4) {
		return st.For(g.claim(), pv)
	}
	return pv
}

func (g generator) volumeClaim(name string) *corev1.PersistentVolumeClaim {
	claim := st.Claim(name, g.class(), 1+g.IntN(3))
	switch g.IntN(8) {
	case 0:
		return st.Selecting(g.node(), claim)
	case 1:
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		return st.BoundTo(g.volume(), claim)
	case 2, 3:
		return st.BoundTo(g.volume(), claim)
	default:
		return claim
	}
}

func (g generator) pod(name, node string) *corev1.Pod {
	pod := st.Pod(name, node, []string{g.claim(), g.claim()}[:1+g.IntN(2)]...)
	if g.oneIn(3) {
		source := corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: g.name("vol-", 2)}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "inline", VolumeSource: source})
	}
	return pod
}
