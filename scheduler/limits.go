package scheduler

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/noderesources"
)

// limit bounds a part of a pod that an attempt compares with every node, or with the pods of every app, so that one huge pod
// cannot stall the scheduler. Parts that cost only their own size, such as containers, ports and spread constraints, need none.
type limit struct {
	name  string // as in the metric and the manual
	what  string // for the pod's message
	most  int
	count func(*cluster.Pod) int
}

// limits belong to the rules revision: changing one changes decisions. docs/reference/limits.md lists them.
var limits = []limit{
	{name: "nodeRequirements", most: 1000, what: "requirements in its node selector and node affinity", count: countNodeRequirements},
	{name: "nodeValues", most: 10_000, what: "values in its node affinity", count: countNodeValues},
	{name: "podAffinityTerms", most: 1000, what: "pod affinity and anti-affinity terms", count: countPodTerms},
	{name: "crossNamespaceTerms", most: 100, what: "affinity terms that name or select namespaces", count: countCrossNamespaceTerms},
	{name: "podAffinityValues", most: 5000, what: "values in the selectors of its pod affinity and anti-affinity", count: countPodTermValues},
	{name: "spreadValues", most: 1000, what: "values in the selector of one topology spread constraint", count: countSpreadValues},
	{name: "tolerations", most: 1000, what: "tolerations", count: func(pod *cluster.Pod) int { return len(pod.Value.Spec.Tolerations) }},
	{name: "volumes", most: 500, what: "persistent volumes and disks", count: countVolumes},
	{name: "resourceClaims", most: 500, what: "resource claims", count: func(pod *cluster.Pod) int { return len(pod.Value.Spec.ResourceClaims) }},
	{name: "resourceNames", most: noderesources.MaxRequests, what: "kinds of resource in its requests", count: func(pod *cluster.Pod) int { return len(pod.Shape.Usage.Request) }},
}

// LimitNames returns the names of the limits on a pod's size.
func LimitNames() []string {
	names := make([]string, len(limits))
	for i := range limits {
		names[i] = limits[i].name
	}
	return names
}

// excess is a limit that a pod is past. The zero value is none.
type excess struct{ limit, message string }

// excessOf returns the first limit that a pod's spec is past.
func excessOf(pod *cluster.Pod) excess {
	for i := range limits {
		l := &limits[i]
		if count := l.count(pod); count > l.most {
			return excess{limit: l.name, message: fmt.Sprintf("the pod has %d %s, and Berth's limit %s is %d", count, l.what, l.name, l.most)}
		}
	}
	return excess{}
}

func eachNodeTerm(pod *cluster.Pod, visit func(*corev1.NodeSelectorTerm)) {
	affinity := pod.Value.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return
	}
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for i := range required.NodeSelectorTerms {
			visit(&required.NodeSelectorTerms[i])
		}
	}
	preferred := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	for i := range preferred {
		visit(&preferred[i].Preference)
	}
}

func countNodeRequirements(pod *cluster.Pod) int {
	count := len(pod.Value.Spec.NodeSelector)
	eachNodeTerm(pod, func(term *corev1.NodeSelectorTerm) {
		count += max(1, len(term.MatchExpressions)+len(term.MatchFields))
	})
	return count
}

func countNodeValues(pod *cluster.Pod) (count int) {
	eachNodeTerm(pod, func(term *corev1.NodeSelectorTerm) {
		for i := range term.MatchExpressions {
			count += len(term.MatchExpressions[i].Values)
		}
		for i := range term.MatchFields {
			count += len(term.MatchFields[i].Values)
		}
	})
	return count
}

func eachPodTerm(pod *cluster.Pod, visit func(*corev1.PodAffinityTerm)) {
	visitAll := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			visit(&required[i])
		}
		for i := range preferred {
			visit(&preferred[i].PodAffinityTerm)
		}
	}
	affinity := pod.Value.Spec.Affinity
	if affinity == nil {
		return
	}
	if a := affinity.PodAffinity; a != nil {
		visitAll(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		visitAll(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func countPodTerms(pod *cluster.Pod) (count int) {
	eachPodTerm(pod, func(*corev1.PodAffinityTerm) { count++ })
	return count
}

func countCrossNamespaceTerms(pod *cluster.Pod) (count int) {
	eachPodTerm(pod, func(term *corev1.PodAffinityTerm) {
		if len(term.Namespaces) > 0 || term.NamespaceSelector != nil {
			count++
		}
	})
	return count
}

func countPodTermValues(pod *cluster.Pod) (count int) {
	eachPodTerm(pod, func(term *corev1.PodAffinityTerm) {
		count += countValues(term.LabelSelector) + countValues(term.NamespaceSelector)
	})
	return count
}

func countSpreadValues(pod *cluster.Pod) (most int) {
	constraints := pod.Value.Spec.TopologySpreadConstraints
	for i := range constraints {
		most = max(most, countValues(constraints[i].LabelSelector)+len(constraints[i].MatchLabelKeys))
	}
	return most
}

// countValues counts a requirement with no value, such as Exists, as one.
func countValues(selector *metav1.LabelSelector) int {
	if selector == nil {
		return 0
	}
	count := len(selector.MatchLabels)
	for i := range selector.MatchExpressions {
		count += max(1, len(selector.MatchExpressions[i].Values))
	}
	return count
}

// countVolumes leaves out the volumes that are recorded but that no plugin reads.
func countVolumes(pod *cluster.Pod) (count int) {
	for i := range pod.Value.Spec.Volumes {
		if source := &pod.Value.Spec.Volumes[i]; source.EmptyDir == nil && source.HostPath == nil && source.Image == nil {
			count++
		}
	}
	return count
}
