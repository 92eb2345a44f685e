package advice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
)

const (
	maxRemoved       = 20            // pods in one change
	namedPods        = 3             // in its text
	criticalPriority = 2_000_000_000 // that of system-cluster-critical
	mebibyte         = 1 << 20
)

// amounts are by resource, with cpu in millicores.
type amounts = map[corev1.ResourceName]int64

// Quantities takes cpu in millicores. It rounds bytes up to whole Mi, which is easier to type and still enough.
func Quantities(missing map[corev1.ResourceName]int64) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, value := range missing {
		switch {
		case name == corev1.ResourceCPU:
			list[name] = *resource.NewMilliQuantity(value, resource.DecimalSI)
		case census.InBytes(name):
			list[name] = *resource.NewQuantity((value+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI)
		default:
			list[name] = *resource.NewQuantity(value, resource.DecimalSI)
		}
	}
	return list
}

// Describe words each quantity by a format that takes the amount and the resource's name.
func Describe(format string, list corev1.ResourceList) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		parts = append(parts, fmt.Sprintf(format, new(list[name]), name))
	}
	return strings.Join(parts, " and ")
}

// reducing never takes a whole request away: the pod would be placed, and have nothing to run on.
func (s *search) reducing(missing amounts) []Change {
	change := Change{Action: ReduceRequests, Resources: Quantities(missing)}
	requests := Quantities(s.scratch.Core().Requests(s.key))
	for name, less := range change.Resources {
		request := requests[name]
		request.Sub(s.pod.Spec.Overhead[name])
		if less.Cmp(request) >= 0 {
			return nil
		}
		if less.AsApproximateFloat64() > request.AsApproximateFloat64()/2 {
			change.harm = disruptive
		}
	}
	change.Text = Describe("%s less %s", change.Resources)
	return []Change{change}
}

// growing gives a node only more of what it has. A node without a GPU is not one GPU short.
func growing(node *corev1.Node, missing amounts) []Change {
	for name := range missing {
		if size := node.Status.Allocatable[name]; size.IsZero() {
			return nil
		}
	}
	more := Quantities(missing)
	text := Describe("%s more %s", more) + " on " + node.Name
	return []Change{{Action: GrowNode, Text: text, Nodes: []string{node.Name}, Resources: more, harm: disruptive}}
}

// freeing picks pods whose leaving frees what is missing, each time the one that is cheapest to lose and frees the most.
func (s *search) freeing(ctx context.Context, node *corev1.Node, missing amounts, made []Change) []Change {
	pods := slices.DeleteFunc(s.podsOn(node), func(pod *projector.Pod) bool {
		return slices.ContainsFunc(made, func(c Change) bool { return slices.Contains(c.Pods, pod.Key) })
	})
	left := maps.Clone(missing)
	var chosen []eventlog.Key
	for len(left) > 0 {
		pods = slices.DeleteFunc(pods, func(pod *projector.Pod) bool { return s.share(pod, left) == 0 })
		if len(pods) == 0 || len(chosen) == maxRemoved {
			return nil
		}
		best := slices.MinFunc(pods, func(a, b *projector.Pod) int {
			return cmp.Or(compareLoss(a, b), cmp.Compare(s.share(b, left), s.share(a, left)))
		})
		pods = slices.DeleteFunc(pods, func(pod *projector.Pod) bool { return pod == best })
		if !s.mayJoin(ctx, best, chosen) {
			continue
		}
		chosen = append(chosen, best.Key)
		for name, amount := range s.takes(best) {
			left[name] -= amount
		}
		maps.DeleteFunc(left, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
	}
	changes := s.removing(ctx, chosen)
	for i := range changes {
		changes[i].Text = fmt.Sprintf("%s freed on %s (%s)", Describe("%s %s", Quantities(missing)), node.Name, changes[i].Text)
	}
	return changes
}

// mayJoin reports whether a pod can leave together with those that were chosen before it.
func (s *search) mayJoin(ctx context.Context, pod *projector.Pod, chosen []eventlog.Key) bool {
	_, allowed := s.movedBy([]Change{{Action: RemovePods, Pods: append(slices.Clone(chosen), pod.Key)}})
	return allowed && s.removable(ctx, pod)
}

// takes is a pod's requests, and its place among the node's pods.
func (s *search) takes(pod *projector.Pod) amounts {
	requests := s.scratch.Core().Requests(pod.Key)
	requests[corev1.ResourcePods] = 1
	return requests
}

// share adds up, in thousandths, how much of each missing amount a pod takes.
func (s *search) share(pod *projector.Pod, missing amounts) (sum int64) {
	for name, amount := range s.takes(pod) {
		if amount > 0 && missing[name] > 0 {
			sum += 1 + int64(1000*min(1, float64(amount)/float64(missing[name])))
		}
	}
	return sum
}

// compareLoss puts first the pods that are leaving anyway, and then those of low priority.
func compareLoss(a, b *projector.Pod) int {
	loss := func(pod *projector.Pod) int64 {
		if pod.Terminating() {
			return -2 * criticalPriority
		}
		return int64(corev1helpers.PodPriority(pod.Value))
	}
	return cmp.Compare(loss(a), loss(b))
}

// removingOneOf has a change for each of a node's pods that passes a test.
func (s *search) removingOneOf(ctx context.Context, node *corev1.Node, holds func(*corev1.Pod) bool) (list []Change) {
	pods := s.podsOn(node)
	slices.SortStableFunc(pods, compareLoss)
	for _, pod := range pods {
		if holds(pod.Value) {
			list = append(list, s.removing(ctx, []eventlog.Key{pod.Key})...)
		}
	}
	return list
}

// removing has one change for all the pods, or none if one of them must stay.
func (s *search) removing(ctx context.Context, keys []eventlog.Key) []Change {
	if len(keys) == 0 || len(keys) > maxRemoved {
		return nil
	}
	change := Change{Action: RemovePods, Pods: keys}
	var names []string
	for _, key := range keys {
		pod := s.state.Pod(key)
		if pod == nil || !s.removable(ctx, pod) {
			return nil
		}
		if !pod.Terminating() {
			change.harm = disruptive
		}
		names = append(names, key.String())
	}
	if len(names) > namedPods {
		names = append(names[:namedPods], fmt.Sprintf("and %d more", len(names)-namedPods))
	}
	change.Text = strings.Join(names, ", ") + " moved away"
	if change.harm == mild {
		change.Text = "the terminating " + strings.Join(names, ", ") + " gone"
	}
	return []Change{change}
}

func (s *search) podsOn(node *corev1.Node) []*projector.Pod {
	return s.podsWhere(func(pod *projector.Pod) bool { return pod.Node() == node.Name })
}
