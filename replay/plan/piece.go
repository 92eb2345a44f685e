package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/projector"
)

// piece is what like pods ask of a node, as far as an arrangement knows. The rules that it leaves out are still
// the scheduler's, which may then refuse the arrangement.
type piece struct {
	sample   *corev1.Pod
	requests amounts
	size     float64
	reach    *reach
	zone     string      // the only one in which its pods may run, or ""
	zones    *zoneCounts // nil unless its pods may change zones only within limits
	// mostPerNode is how many of its pods a node may have, or 0 if there is no such limit.
	mostPerNode int
	// avoided select the pods with which it cannot share a node.
	avoided []podSelector
}

type pieceInZone struct {
	piece *piece
	zone  string
}

// podSelector selects in all namespaces if it lists none.
type podSelector struct {
	namespaces []string
	labels     labels.Selector
}

// pieces gives like pods the same piece.
type pieces struct {
	gauge       *gauge
	reaches     *reaches
	sharedRules map[zoneRule]bool
	known       map[pieceKey]*piece
}

type pieceKey struct {
	alike
	zone string
}

// of returns the piece of a pod that runs in a zone, or is meant to. The pod is held to that zone if it has a volume,
// or rules about zones that are too tangled to follow, since their counts then stay as they are.
func (all *pieces) of(pod *projector.Pod, zone string) *piece {
	rules := zoneRulesOf(pod.Value)
	isTangled := len(rules) > 1 || len(rules) == 1 && (all.sharedRules[rules[0]] || !rules[0].countsItself)
	key := pieceKey{alike: alikeOf(pod)}
	if isTangled || hasClaimedVolume(pod.Value) {
		key.zone = zone
	}
	if all.known[key] != nil {
		return all.known[key]
	}
	p := &piece{
		sample: pod.Value, requests: all.gauge.requests(pod), size: all.gauge.size(pod), reach: all.reaches.of(pod),
		zone: key.zone, mostPerNode: mostPerNode(pod.Value), avoided: avoidedOnNode(pod.Value),
	}
	if p.zone == "" && len(rules) == 1 {
		p.zones = &zoneCounts{maxSkew: rules[0].maxSkew, byZone: map[string]int{zone: 0}}
		for i, node := range all.reaches.nodes {
			if p.reach.allows[i] && zoneOf(node) != "" {
				p.zones.byZone[zoneOf(node)] = 0
			}
		}
	}
	all.known[key] = p
	return p
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

func (p *piece) avoids(other *piece) bool {
	return slices.ContainsFunc(p.avoided, func(s podSelector) bool {
		inNamespace := len(s.namespaces) == 0 || slices.Contains(s.namespaces, other.sample.Namespace)
		return inNamespace && s.labels.Matches(labels.Set(other.sample.Labels))
	})
}

func requiredAntiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// avoidedOnNode supposes that a namespace selector selects every namespace.
func avoidedOnNode(pod *corev1.Pod) (avoided []podSelector) {
	for _, term := range requiredAntiAffinity(pod) {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err != nil || term.TopologyKey != corev1.LabelHostname {
			continue
		}
		one := podSelector{namespaces: term.Namespaces, labels: selector}
		if term.NamespaceSelector != nil {
			one.namespaces = nil
		} else if len(term.Namespaces) == 0 {
			one.namespaces = []string{pod.Namespace}
		}
		avoided = append(avoided, one)
	}
	return avoided
}

// mostPerNode supposes that some node has none of the pod's like, as one that is being emptied or filled has.
func mostPerNode(pod *corev1.Pod) int {
	if avoidsItsLike(pod) {
		return 1
	}
	for _, container := range pod.Spec.Containers {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }) {
			return 1
		}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if spread.TopologyKey == corev1.LabelHostname && spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			return int(spread.MaxSkew)
		}
	}
	return 0
}
