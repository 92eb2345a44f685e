package advice

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	zoneLabel = corev1.LabelTopologyZone
	hostLabel = corev1.LabelHostname
)

var pendingKey = eventlog.Key{Namespace: "default", Name: "pending"}

// world is a cluster with one pending pod.
type world struct {
	nodes   []*corev1.Node
	pods    []*corev1.Pod
	pending *corev1.Pod
	storage []eventlog.Object
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), Labels: map[string]string{}}
}

func size(milliCPU, mebibytes int) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(milliCPU, "m")), "memory": resource.MustParse(fmt.Sprint(mebibytes, "Mi"))}
}

func newNode(name, zone string, room corev1.ResourceList) *corev1.Node {
	node := &corev1.Node{ObjectMeta: meta("", name), Status: corev1.NodeStatus{Allocatable: room}}
	node.Labels = map[string]string{hostLabel: name, zoneLabel: zone}
	room["pods"] = resource.MustParse("5")
	return node
}

func newPod(name, app, kind, owner string, requests corev1.ResourceList) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta("default", name)}
	pod.Labels["app"] = app
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: owner, Controller: new(true)}}
	pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: requests}}}
	return pod
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func spreadOverZones(app string) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: zoneLabel, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector(app)}}
}

var hostPort = []corev1.ContainerPort{{HostPort: 80, ContainerPort: 80, Protocol: corev1.ProtocolTCP}}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool           { return d.IntN(n) == 0 }
func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

func randomWorld(seed uint64) *world {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	w := &world{}
	deadZone := d.pick("a", "b", "none", "none")
	for i := range 1 + d.IntN(7) {
		node := d.node(fmt.Sprint("n", i), deadZone)
		w.nodes = append(w.nodes, node)
		for j := range d.IntN(6) {
			w.pods = append(w.pods, d.boundPod(fmt.Sprint("p", i, "-", j), node.Name))
		}
	}
	w.pending = d.pendingPod(w.nodes)
	return w
}

func (d dice) node(name, deadZone string) *corev1.Node {
	node := newNode(name, d.pick("a", "b", "c"), size(2000<<d.IntN(2), 4096<<d.IntN(2)))
	taint := func(key string) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Labels["pool"] = d.pick("general", "pci")
	if d.oneIn(12) {
		delete(node.Labels, zoneLabel)
	}
	switch {
	case node.Labels[zoneLabel] == deadZone:
		taint(corev1.TaintNodeUnreachable)
	case d.oneIn(8):
		node.Spec.Unschedulable = true
	case d.oneIn(7):
		taint(d.pick(corev1.TaintNodeDiskPressure, "ToBeDeletedByClusterAutoscaler"))
	}
	if d.oneIn(5) {
		taint("dedicated")
	}
	return node
}

func (d dice) boundPod(name, node string) *corev1.Pod {
	owner := d.pick("web-old", "web-new", "db-1", "batch-1")
	pod := newPod(name, owner[:2], "ReplicaSet", owner, size(100*(1+d.IntN(8)), 128*(1+d.IntN(12))))
	pod.Spec.NodeName = node
	switch {
	case d.oneIn(8):
		pod.OwnerReferences[0].Kind = "DaemonSet"
	case d.oneIn(7):
		pod.Spec.Containers[0].Ports = hostPort
	case d.oneIn(6):
		pod.DeletionTimestamp = new(metav1.Unix(1, 0))
	}
	return pod
}

func (d dice) pendingPod(nodes []*corev1.Node) *corev1.Pod {
	pod := newPod(pendingKey.Name, "we", "ReplicaSet", "web-new", size(250*(1+d.IntN(12)), 512*(1+d.IntN(9))))
	spec := &pod.Spec
	spec.Affinity = &corev1.Affinity{}
	terms := func() []corev1.PodAffinityTerm {
		return []corev1.PodAffinityTerm{{TopologyKey: d.pick(hostLabel, zoneLabel), LabelSelector: selector(d.pick("we", "db"))}}
	}
	if d.oneIn(3) {
		spec.NodeSelector = map[string]string{"pool": "pci"}
	}
	if d.oneIn(2) {
		spec.TopologySpreadConstraints = spreadOverZones("we")
	}
	if d.oneIn(3) {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()}
	}
	if d.oneIn(8) {
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()}
	}
	if d.oneIn(4) {
		spec.Containers[0].Ports = hostPort
	}
	if d.oneIn(3) {
		spec.Containers = append(spec.Containers, corev1.Container{Name: "side", Resources: corev1.ResourceRequirements{Requests: size(100, 64)}})
	}
	if d.oneIn(10) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	}
	if d.oneIn(4) {
		pod.OwnerReferences[0] = metav1.OwnerReference{Kind: d.pick("DaemonSet", "Job"), Name: "agent", Controller: new(true)}
		pin := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{nodes[d.IntN(len(nodes))].Name}}
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{pin}}},
		}}
	}
	return pod
}
