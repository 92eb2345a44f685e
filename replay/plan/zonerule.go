package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/projector"
)

// zoneRule is a spread constraint or an anti-affinity that counts pods by zone.
type zoneRule struct {
	namespace, selector string
	maxSkew             int // 1 for an anti-affinity
	countsItself        bool
}

// zoneRulesOf returns those that a pod must obey.
func zoneRulesOf(pod *corev1.Pod) (rules []zoneRule) {
	add := func(stated *metav1.LabelSelector, maxSkew int32) {
		selector, err := metav1.LabelSelectorAsSelector(stated)
		if err == nil {
			rules = append(rules, zoneRule{namespace: pod.Namespace, selector: selector.String(), maxSkew: int(maxSkew), countsItself: selector.Matches(labels.Set(pod.Labels))})
		}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if spreadsOverZones(spread) {
			add(spread.LabelSelector, spread.MaxSkew)
		}
	}
	for _, term := range requiredAntiAffinity(pod) {
		if term.TopologyKey == corev1.LabelTopologyZone {
			add(term.LabelSelector, 1)
		}
	}
	return rules
}

func spreadsOverZones(c corev1.TopologySpreadConstraint) bool {
	return c.TopologyKey == corev1.LabelTopologyZone && c.WhenUnsatisfiable == corev1.DoNotSchedule
}

// sharedZoneRules returns the rules that unlike pods have in common.
func sharedZoneRules(state *projector.State) map[zoneRule]bool {
	shared := map[zoneRule]bool{}
	first := map[zoneRule]*projector.Pod{}
	for pod := range state.Pods() {
		for _, rule := range zoneRulesOf(pod.Value) {
			if first[rule] == nil {
				first[rule] = pod
			} else if first[rule].Spec != pod.Spec || !maps.Equal(first[rule].Value.Labels, pod.Value.Labels) {
				shared[rule] = true
			}
		}
	}
	return shared
}

// zoneCounts counts the pods of a piece that has a zone rule to itself. While every count stays between least and most,
// the rule holds, in whatever order the pods move.
type zoneCounts struct {
	maxSkew     int
	byZone      map[string]int
	least, most int
}

// setLimits leaves the counts, which must be complete, as much play downwards as upwards.
func (z *zoneCounts) setLimits() {
	counts := slices.Collect(maps.Values(z.byZone))
	play := max(z.maxSkew-(slices.Max(counts)-slices.Min(counts)), 0)
	z.least = max(slices.Min(counts)-play/2, 0)
	z.most = z.least + z.maxSkew
}

// allowsMove is true of a nil receiver, which stands for no rule.
func (z *zoneCounts) allowsMove(from, to string) bool {
	return z == nil || from == to || z.byZone[from] > z.least && z.byZone[to] < z.most
}

func (z *zoneCounts) move(from, to string) {
	z.byZone[from]--
	z.byZone[to]++
}
