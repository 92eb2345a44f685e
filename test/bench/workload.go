package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	appCount, zoneCount = 50, 3
	devicesPerNode      = 8
)

var workloadNames = []string{"basic", "distinct", "spread", "antiaffinity", "openb", "preemption", "dra"}

type size struct{ nodes, pods, trickle int }

// workload is a cluster with a backlog of pods.
type workload struct {
	name  string
	nodes []*corev1.Node
	// classes must exist before the rest, and given is all else that a scheduler finds when it starts.
	classes, given []runtime.Object
	backlog        []*corev1.Pod
	// trickle arrives at a steady rate once the backlog is done.
	trickle []*corev1.Pod
	// overfull counts a refusal as a pod's answer. Elsewhere every pod must be bound.
	overfull bool
	// bindable says that a binding is all it takes, once so many victims are gone. The null binder is then a fair limit.
	bindable bool
	victims  int
}

func newWorkload(name string, size size, trace string) (workload, error) {
	switch name {
	case "openb":
		return readTrace(trace, size.trickle)
	case "preemption":
		return fullCluster(size), nil
	case "dra":
		return gpuCluster(size), nil
	}
	w := workload{name: name, nodes: uniformNodes(size.nodes), bindable: true}
	w.backlog, w.trickle = makePods(size.pods, size.trickle, func(i int, pod *corev1.Pod) {
		peers := &metav1.LabelSelector{MatchLabels: pod.Labels}
		switch name {
		case "distinct":
			pod.Spec = cluster.Pod("", fmt.Sprint(50+i%251, "m"), fmt.Sprint(100+i%1021, "Mi")).Spec
		case "spread":
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers},
				{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers},
			}
		case "antiaffinity":
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: peers}},
			}}
		}
	})
	return w, nil
}

func uniformNodes(count int) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = cluster.Node(fmt.Sprintf("node-%05d", i), "16", "64Gi", fmt.Sprint(corev1.LabelTopologyZone, "=zone-", i%zoneCount))
	}
	return nodes
}

func makePods(backlog, trickle int, shape func(int, *corev1.Pod)) (first, later []*corev1.Pod) {
	pods := make([]*corev1.Pod, backlog+trickle)
	for i := range pods {
		pods[i] = cluster.Pod(fmt.Sprintf("pod-%06d", i), "100m", "500Mi", fmt.Sprint("app=app-", i%appCount))
		shape(i, pods[i])
	}
	return pods[:backlog], pods[backlog:]
}

// fullCluster has four pods of low priority filling each node. Each pod of the backlog must evict two of them.
func fullCluster(size size) workload {
	w := workload{
		name: "preemption", nodes: uniformNodes(size.nodes), bindable: true, victims: 2,
		classes: []runtime.Object{cluster.PriorityClass("low", 10), cluster.PriorityClass("high", 1000)},
	}
	for _, node := range w.nodes {
		for i := range 4 {
			pod := cluster.Pod(fmt.Sprint(node.Name, "-filler-", i), "4", "1Gi")
			// With no kubelet, only a pod without a grace period ever leaves.
			pod.Spec.NodeName, pod.Spec.PriorityClassName, pod.Spec.TerminationGracePeriodSeconds = node.Name, "low", new(int64(0))
			w.given = append(w.given, pod)
		}
	}
	w.backlog, _ = makePods(min(size.pods/10, size.nodes), 0, func(_ int, pod *corev1.Pod) {
		pod.Spec = cluster.Pod("", "8", "1Gi").Spec
		pod.Spec.PriorityClassName = "high"
	})
	return w
}

// gpuCluster gives each pod a claim for one device. The backlog takes three quarters of them.
func gpuCluster(size size) workload {
	const driver = "gpu.example.com"
	selector := resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: `device.driver == "` + driver + `"`}}
	w := workload{name: "dra", nodes: uniformNodes(size.nodes / 10), classes: []runtime.Object{&resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{selector}},
	}}}
	for _, node := range w.nodes {
		slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, NodeName: &node.Name, Pool: resourcev1.ResourcePool{Name: node.Name, ResourceSliceCount: 1},
		}}
		for i := range devicesPerNode {
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
		}
		w.given = append(w.given, slice)
	}
	devices := len(w.nodes) * devicesPerNode
	w.backlog, w.trickle = makePods(devices*3/4, min(size.trickle, devices/4), func(_ int, pod *corev1.Pod) {
		claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}}
		claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}}
		w.given = append(w.given, claim)
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim.Name}}
	})
	return w
}

// objects is all but the classes and the trickle.
func (w workload) objects() []runtime.Object {
	var objects []runtime.Object
	for _, node := range w.nodes {
		objects = append(objects, node)
	}
	objects = append(objects, w.given...)
	for _, pod := range w.backlog {
		objects = append(objects, pod)
	}
	return objects
}
