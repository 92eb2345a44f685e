package journal

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// Changes says what an operator would notice between two versions of one object. It may be nothing.
func Changes(before, after eventlog.Object) []string {
	var list []string
	switch after := after.(type) {
	case *corev1.Node:
		list = between(before, after, nodeChanges)
	case *corev1.Pod:
		if trim.IsSummary(before) || trim.IsSummary(after) {
			return between(before, after, summaryChanges)
		}
		list = between(before, after, podChanges)
	case *corev1.PersistentVolumeClaim:
		list = between(before, after, func(a, b *corev1.PersistentVolumeClaim) []string {
			return became("bound to the volume", a.Spec.VolumeName, b.Spec.VolumeName)
		})
	case *policyv1.PodDisruptionBudget:
		list = between(before, after, func(a, b *policyv1.PodDisruptionBudget) []string {
			return became("disruptions allowed:", fmt.Sprint(a.Status.DisruptionsAllowed), fmt.Sprint(b.Status.DisruptionsAllowed))
		})
	case *appsv1.ReplicaSet:
		list = between(before, after, func(a, b *appsv1.ReplicaSet) []string { return scaled(a.Spec.Replicas, b.Spec.Replicas) })
	case *appsv1.StatefulSet:
		list = between(before, after, func(a, b *appsv1.StatefulSet) []string { return scaled(a.Spec.Replicas, b.Spec.Replicas) })
	case *corev1.ReplicationController:
		list = between(before, after, func(a, b *corev1.ReplicationController) []string { return scaled(a.Spec.Replicas, b.Spec.Replicas) })
	case *resourcev1.ResourceClaim:
		list = between(before, after, func(a, b *resourcev1.ResourceClaim) []string {
			return toggled(a.Status.Allocation != nil, b.Status.Allocation != nil, "allocated", "deallocated")
		})
	default:
		list = groupChanges(before, after)
	}
	return slices.Concat(list, members("label", labels(before), labels(after)),
		toggled(before.GetDeletionTimestamp() != nil, after.GetDeletionTimestamp() != nil, "terminating", "no longer terminating"))
}

func between[T eventlog.Object](before eventlog.Object, after T, compare func(a, b T) []string) []string {
	if typed, ok := before.(T); ok {
		return compare(typed, after)
	}
	return nil
}

func nodeChanges(a, b *corev1.Node) []string {
	list := slices.Concat(toggled(a.Spec.Unschedulable, b.Spec.Unschedulable, "cordoned", "uncordoned"), members("taint", Taints(a), Taints(b)),
		became("allocatable now", amounts(a.Status.Allocatable), amounts(b.Status.Allocatable)))
	for _, c := range b.Status.Conditions {
		if !slices.ContainsFunc(a.Status.Conditions, func(old corev1.NodeCondition) bool { return old.Type == c.Type && old.Status == c.Status }) {
			list = append(list, fmt.Sprintf("%s=%s", c.Type, c.Status))
		}
	}
	return list
}

func podChanges(a, b *corev1.Pod) []string {
	list := slices.Concat(became("on", a.Spec.NodeName, b.Spec.NodeName), members("gate", Gates(a), Gates(b)),
		became("nominated for", a.Status.NominatedNodeName, b.Status.NominatedNodeName),
		became("marked", unschedulable(a), unschedulable(b)), became("disrupted:", Disruption(a), Disruption(b)),
		became("phase", string(a.Status.Phase), string(b.Status.Phase)))
	if !equality.Semantic.DeepEqual(a.Spec.Containers, b.Spec.Containers) {
		list = append(list, became("now requests", Requests(a), Requests(b))...)
	}
	if len(a.Spec.Tolerations) != len(b.Spec.Tolerations) {
		list = append(list, "tolerations added")
	}
	// A first report is no change: the pod is new, or an older version of Berth logged the one before.
	if was, is := trim.Readiness(a), trim.Readiness(b); was != "" && is != "" {
		list = append(list, toggled(was == corev1.ConditionTrue, is == corev1.ConditionTrue, "ready", "no longer ready")...)
	}
	return list
}

func scaled(before, after *int32) []string {
	if before == nil || after == nil || *before == *after {
		return nil
	}
	return []string{fmt.Sprintf("scaled from %d to %d", *before, *after)}
}

func labels(object eventlog.Object) (list []string) {
	for key, value := range object.GetLabels() {
		list = append(list, key+"="+value)
	}
	slices.Sort(list)
	return list
}

// members names what was removed from a list, and what was added to it.
func members(noun string, before, after []string) (list []string) {
	if slices.Equal(before, after) {
		return nil
	}
	// Sets, because an object can have thousands of labels.
	were, are := sets.New(before...), sets.New(after...)
	for _, member := range before {
		if !are.Has(member) {
			list = append(list, noun+" "+member+" removed")
		}
	}
	for _, member := range after {
		if !were.Has(member) {
			list = append(list, noun+" "+member+" added")
		}
	}
	return list
}

// became tells of a value that changed to something other than empty.
func became(words, before, after string) []string {
	if after == before || after == "" {
		return nil
	}
	return []string{words + " " + after}
}

func toggled(before, after bool, on, off string) []string {
	switch {
	case before == after:
		return nil
	case after:
		return []string{on}
	}
	return []string{off}
}
