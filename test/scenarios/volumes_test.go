package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

const diskDriver = "disk.example.com"

// The nodes that storage rules out stay empty, so they gather at the top of the ranking, where the core learns to skip them.
func TestSkippingNodesChangesNoVolume(t *testing.T) {
	bindings := 0
	histories := seeds(t, 12)
	for seed := range histories {
		st := seeded{t, seed}
		cached := fillVolumes(st, seed, scheduler.Options{})
		sameDecisions(st, cached, fillVolumes(st, seed, scheduler.Options{NoCaches: true}))
		for _, d := range cached {
			if d.Action == eventlog.ActionBind {
				bindings++
			}
		}
	}
	if bindings < 40*int(histories) {
		t.Errorf("the histories had only %d bindings", bindings)
	}
}

// fillVolumes sends like pods, each with claims of its own, to a cluster in which few nodes have storage.
func fillVolumes(t tester, seed uint64, options scheduler.Options) (decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), nodes: 40, plain: true}
	settings := g.config()
	if g.chance(0.6) {
		settings.Gates.StorageCapacityScoring = true
		settings.Profiles[0].Args.VolumeBinding.Shape = []configv1.UtilizationShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
	}
	w := newWorld(t, settings, options)
	delayed := new(storagev1.VolumeBindingWaitForFirstConsumer)
	w.Put(&storagev1.StorageClass{ObjectMeta: meta("", "static"), Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: delayed})
	w.Put(&storagev1.StorageClass{ObjectMeta: meta("", "dynamic"), Provisioner: diskDriver, VolumeBindingMode: delayed})
	w.Put(&storagev1.CSIDriver{ObjectMeta: meta("", diskDriver), Spec: storagev1.CSIDriverSpec{
		StorageCapacity: new(seed%2 == 0), PreventPodSchedulingIfMissing: new(seed%3 != 0),
	}})
	for i := range g.nodes {
		w.Put(g.storageNode(fmt.Sprint("n", i)))
		w.Put(g.csiNode(fmt.Sprint("n", i)))
		g.changeStorage(w)
	}
	for i := range 100 {
		g.changeStorage(w)
		pod := &corev1.Pod{ObjectMeta: meta("default", fmt.Sprint("p", i))}
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}
		for j := range pick(g, 1, 1, 1, 2) {
			// Some pods take over the claim of an earlier one, which may be bound by now.
			name := fmt.Sprint("c", pick(g, i, i, i, g.IntN(i+1)), "-", j)
			if w.state().Get(eventlog.KindPersistentVolumeClaim, eventlog.Key{Namespace: "default", Name: name}) == nil {
				claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta("default", name)}
				claim.Spec.StorageClassName = new(pick(g, "static", "dynamic"))
				claim.Spec.Resources.Requests = g.storage()
				w.Put(claim)
			}
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
		w.Put(pod)
		decisions = append(decisions, w.settle(t, false)...)
		if w.state().Pod(eventlog.Key{Namespace: "default", Name: pod.Name}).Pending() {
			w.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: pod.Name})
		}
	}
	return decisions
}

func (g *generator) changeStorage(w *world) {
	node := fmt.Sprint("n", g.IntN(g.nodes))
	label, value := corev1.LabelHostname, node
	if g.chance(0.1) {
		label = corev1.LabelTopologyZone
		value = pick(g, "east", "west")
	}
	g.serial++
	name := fmt.Sprint("s", g.serial)
	switch g.IntN(25) {
	case 0, 1, 2:
		for i := range 6 {
			pv := &corev1.PersistentVolume{ObjectMeta: meta("", fmt.Sprint(name, "-", i))}
			pv.Spec.StorageClassName = "static"
			pv.Spec.Capacity = g.storage()
			pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
			}}}}
			pv.Status.Phase = corev1.VolumeAvailable
			w.Put(pv)
		}
	case 3, 4:
		w.Put(&storagev1.CSIStorageCapacity{
			ObjectMeta: meta("default", value), StorageClassName: "dynamic", Capacity: new(g.storage()[corev1.ResourceStorage]),
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{label: value}},
		})
	case 5:
		w.Put(g.csiNode(node))
	case 6:
		w.Put(g.storageNode(node))
	case 7, 8:
		g.remove(w, pick(g, eventlog.KindPod, eventlog.KindPod, eventlog.KindPersistentVolume, eventlog.KindNode))
	}
}

func (g *generator) storage() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(pick(g, "1Gi", "2Gi", "2Gi", "5Gi"))}
}

func (g *generator) storageNode(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: meta("", name)}
	node.Labels = map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: pick(g, "east", "west", "north")}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourcePods: resource.MustParse("110")}
	return node
}

func (g *generator) csiNode(name string) *storagev1.CSINode {
	limit := &storagev1.VolumeNodeResources{Count: new(pick[int32](g, 0, 1, 8))}
	drivers := []storagev1.CSINodeDriver{{Name: diskDriver, Allocatable: limit}}
	if g.chance(0.2) {
		drivers = nil
	}
	return &storagev1.CSINode{ObjectMeta: meta("", name), Spec: storagev1.CSINodeSpec{Drivers: drivers}}
}
