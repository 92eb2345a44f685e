package workload

import (
	"fmt"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// StatefulSets is apps of 100 pods that keep to different nodes. Each pod has labels of its own, as its controller gives them.
func StatefulSets(size Size) Workload {
	replicas := min(100, size.Nodes)
	w := New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		addUniformNodes(add, size.Nodes)
		for first := 0; first < size.Pods; first += replicas {
			name := fmt.Sprintf("db-%04d", first/replicas)
			a := app{namespace: metav1.NamespaceDefault, name: name, replicas: min(replicas, size.Pods-first), spec: podSpec("100m", "500Mi")}
			a.spec.Affinity = onePerNode(selectApp(name))
			a.addStatefulSet(add)
		}
	})
	w.LatePods = latePods(size, plainPod)
	return w
}

// Namespaces is one chart that is installed many times: in each namespace, a Service and two pods with the same labels that keep apart.
func Namespaces(size Size) Workload {
	const replicas = 2
	return New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		addUniformNodes(add, size.Nodes)
		for first := 0; first < size.Pods; first += replicas {
			namespace := fmt.Sprintf("tenant-%05d", first/replicas)
			add(newNamespace(namespace))
			a := app{namespace: namespace, name: "web", replicas: min(replicas, size.Pods-first), spec: podSpec("100m", "500Mi")}
			a.spec.Affinity = onePerNode(selectApp(a.name))
			add(a.service())
			a.addReplicaSet(add, "5d8f7c9b64")
		}
	})
}

// Deployment is one app with no rules of its own, to which the scheduler's default spread applies.
func Deployment(size Size) Workload {
	return New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		addUniformNodes(add, size.Nodes)
		a := app{namespace: metav1.NamespaceDefault, name: "web", replicas: size.Pods, spec: podSpec("100m", "500Mi")}
		a.addReplicaSet(add, "5d8f7c9b64")
	})
}

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
}

// app is some like pods, and what a controller needs to own them.
type app struct {
	namespace, name string
	tier            string // A label that many apps share. It may be empty.
	replicas        int
	spec            corev1.PodSpec
}

func (a app) service() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: a.name},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selectApp(a.name).MatchLabels},
	}
}

func (a app) template(selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	labels := maps.Clone(selector.MatchLabels)
	if a.tier != "" {
		labels["tier"] = a.tier
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: a.spec}
}

func (a app) addReplicaSet(add func(eventlog.Object), revision string) {
	selector := selectApp(a.name)
	selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = revision
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: a.name + "-" + revision},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(a.replicas)), Selector: selector, Template: a.template(selector)},
	}
	add(set)
	for index := range a.replicas {
		add(replicaOf(set, "ReplicaSet", &set.Spec.Template, index))
	}
}

func (a app) addStatefulSet(add func(eventlog.Object)) {
	selector := selectApp(a.name)
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: a.name},
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(a.replicas)), Selector: selector, Template: a.template(selector)},
	}
	add(set)
	for index := range a.replicas {
		pod := replicaOf(set, "StatefulSet", &set.Spec.Template, index)
		pod.Spec.Hostname = pod.Name
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(index)
		pod.Labels[appsv1.StatefulSetRevisionLabel] = a.name + "-7b6c5d4f98"
		add(pod)
	}
}

func replicaOf(owner eventlog.Object, kind string, template *corev1.PodTemplateSpec, index int) *corev1.Pod {
	own := template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: own.ObjectMeta, Spec: own.Spec}
	pod.Namespace = owner.GetNamespace()
	pod.Name = fmt.Sprint(owner.GetName(), "-", index)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	return pod
}
