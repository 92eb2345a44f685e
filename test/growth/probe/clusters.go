package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/growth/loops"
)

// clusterCase grows the number of objects. The nodes stay the same, since a decision may look at each.
type clusterCase struct {
	name string
	// waits says that the pods stay pending on their affinity. The queue asks each such pod about each binding, a bystander's too.
	waits bool
	// app returns the objects that each unit of size adds.
	app func(s *sample, name string) []eventlog.Object
}

var clusterCases = []clusterCase{
	{name: "apps in one namespace", app: func(s *sample, name string) []eventlog.Object {
		return s.app("tenant", name)
	}},
	{name: "one app in many namespaces", app: func(s *sample, name string) []eventlog.Object {
		return s.app(name, "web")
	}},
	{name: "waiting pods that each seek another app", waits: true, app: func(_ *sample, name string) []eventlog.Object {
		pod := plainPod("tenant", name, name)
		term := corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name + "-db"}}}
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}}
		return []eventlog.Object{pod}
	}},
	{name: "gated pods whose terms match every pod", app: func(_ *sample, name string) []eventlog.Object {
		pod := plainPod("tenant", name, name)
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}}
		term := corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{}, NamespaceSelector: &metav1.LabelSelector{}}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}}
		return []eventlog.Object{pod}
	}},
}

func plainPod(namespace, name, app string) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "app:1"}}}}
	pod.Namespace, pod.Labels = namespace, map[string]string{"app": app, "part-of": "shop"}
	return named(pod, name)
}

// app returns a Service, a budget, and two pods that keep apart. Each pod has a label of its own, as in a StatefulSet.
func (s *sample) app(namespace, name string) []eventlog.Object {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name, "part-of": "shop"}}
	service, budget := named(s.Service, name), named(s.Budget, name)
	service.Namespace, service.Spec.Selector = namespace, selector.MatchLabels
	budget.Namespace, budget.Spec.Selector = namespace, selector
	objects := []eventlog.Object{service, budget}
	for replica := range 2 {
		pod := plainPod(namespace, fmt.Sprint(name, "-", replica), name)
		pod.Labels["pod-name"] = pod.Name
		term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selector}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  []corev1.PodAffinityTerm{term},
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
		}}
		objects = append(objects, pod)
	}
	return objects
}

// clusterNodes keep the pods on each node few: a node's list of pods is searched whenever one of them changes.
const clusterNodes = 40

// play ends with a preemption, for which every pod of the apps is a possible victim.
func (c clusterCase) play(size int, bystander *loops.Work) loops.Work {
	s, w := newSample(), newWorld()
	w.add(s.nodes(clusterNodes)...)
	w.addBystander("early")
	var objects []eventlog.Object
	for number := range size {
		objects = append(objects, c.app(s, fmt.Sprintf("app-%03d", number))...)
	}
	for number := range clusterNodes {
		victim := named(s.Victim, fmt.Sprint("victim-", number))
		victim.Spec.NodeName = nodeName(number)
		objects = append(objects, victim)
	}
	preemptor := named(s.Victim, "preemptor")
	preemptor.Spec.Priority = new(int32(10))
	if c.waits {
		bystander = new(loops.Work)
	}
	return measure(func() {
		w.add(objects...)
		w.addBystander("late") // it brings the cached results up to date with the apps' pods
		*bystander = measure(func() { w.addBystander("bystander") })
		w.add(preemptor)
	})
}
