package shadow

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler"
)

// leastLooks is how often the other scheduler must have seen a node, by the size of its samples, for the node to count as avoided.
const leastLooks = 10

// offer is a node for the pods that have the same tolerations and node selector. A filter may keep just those off it.
type offer struct{ node, pods string }

func offerOf(node string, pod *corev1.Pod) offer {
	pods := fmt.Sprint(pod.Spec.NodeSelector)
	for _, t := range pod.Spec.Tolerations {
		pods += fmt.Sprintf(" %s=%s:%s", t.Key, t.Value, t.Effect)
	}
	return offer{node: node, pods: pods}
}

// sampledShare returns the chance that a feasible node is in the other scheduler's sample.
func sampledShare(a *scheduler.Assessment) float64 {
	return 1 - float64(unscored(a))/float64(len(a.Feasible))
}

// avoiding returns the lower bindings whose best node the other scheduler has seen again and again, and never given such a pod.
func (t *tally) avoiding() []lowerBinding {
	looks := map[offer]float64{}
	for _, b := range t.lower {
		looks[b.best] += b.sampledShare
	}
	return slices.DeleteFunc(slices.Clone(t.lower), func(b lowerBinding) bool { return t.taken[b.best] || looks[b.best] < leastLooks })
}

// showsFilter reports whether most of the lower bindings pass over a node that the other scheduler avoids.
func (t *tally) showsFilter() bool { return 2*len(t.avoiding()) > len(t.lower) }

// blameFilter puts the real differences down to a filter that only the other scheduler has. The log cannot name it.
func (t *tally) blameFilter() {
	for _, b := range t.avoiding() {
		b.Cause = CauseReal
	}
	for _, b := range t.lower {
		b.Plugin = ""
	}
}
