package workload

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

const zoneCount = 3

// Size is what a generator is asked for.
type Size struct {
	Nodes, Pods int
	// LatePods arrive after the backlog is done. Not every generator makes them.
	LatePods int
}

// Workload is a cluster with a backlog of pending pods.
type Workload struct {
	Nodes, Pods int // Pods counts the backlog, and no pod that is bound already.
	// Objects yields new objects each time. Whatever a pod refers to comes before it.
	Objects iter.Seq[eventlog.Object]
	// LatePods are as a client would send them.
	LatePods []*corev1.Pod
}

// New returns the workload of the objects that generate adds.
func New(nodes, pods int, generate func(add func(eventlog.Object))) Workload {
	return Workload{Nodes: nodes, Pods: pods, Objects: func(yield func(eventlog.Object) bool) {
		wanted := true
		generate(func(object eventlog.Object) {
			if wanted {
				admit(object)
				wanted = yield(object)
			}
		})
	}}
}

// admit adds what the API server does when an object is created, beyond the defaults of its fields.
func admit(object eventlog.Object) {
	object.SetUID(uidOf(object))
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBurstable}
	pod.Spec.Priority = cmp.Or(pod.Spec.Priority, new(int32(0)))
	pod.Spec.PreemptionPolicy = new(corev1.PreemptLowerPriority)
	for _, outage := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: outage, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		})
	}
}

// uidOf is as long as a real UID, and as hard to compress.
func uidOf(object eventlog.Object) types.UID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%T/%s/%s", object, object.GetNamespace(), object.GetName()))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

func nodeName(number int) string { return fmt.Sprintf("node-%05d", number) }

func newNode(number int, cpu, memory string) *corev1.Node {
	room := resources(cpu, memory)
	room[corev1.ResourcePods] = resource.MustParse("110")
	name := nodeName(number)
	labels := map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: fmt.Sprint("zone-", number%zoneCount)}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func addUniformNodes(add func(eventlog.Object), count int) {
	for number := range count {
		add(newNode(number, "16", "64Gi"))
	}
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func podSpec(cpu, memory string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "registry.example/app:1", Resources: corev1.ResourceRequirements{Requests: resources(cpu, memory)},
	}}}
}

func inDefaultNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func selectApp(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// onePerNode keeps the pods that a selector matches on different nodes.
func onePerNode(selector *metav1.LabelSelector) *corev1.Affinity {
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector}},
	}}
}

func nodesLabelled(key, value string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}},
	}}
}
