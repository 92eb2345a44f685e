package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth/projector"
)

// reach is the nodes of a list that some pods' selectors, node affinity and tolerations allow.
type reach struct {
	allows []bool
	count  int
}

// reaches finds each pod's reach among some nodes. Pods that reach the same nodes get the same pointer.
type reaches struct {
	nodes                      []*corev1.Node
	heedsAffinity, heedsTaints bool
	bySpec                     map[*projector.Spec]*reach
	byRules, byNodes           map[string]*reach
}

func newReaches(p *player, nodes []*corev1.Node) *reaches {
	return &reaches{
		nodes:         nodes,
		heedsAffinity: p.alwaysFilters("NodeAffinity"),
		heedsTaints:   p.alwaysFilters("TaintToleration"),
		bySpec:        map[*projector.Spec]*reach{},
		byRules:       map[string]*reach{},
		byNodes:       map[string]*reach{},
	}
}

func (r *reaches) of(pod *projector.Pod) *reach {
	known := r.bySpec[pod.Spec]
	if known != nil {
		return known
	}
	rules := corev1.PodSpec{NodeSelector: pod.Value.Spec.NodeSelector, Tolerations: pod.Value.Spec.Tolerations}
	affinity := pod.Value.Spec.Affinity
	if affinity != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	encoded, _ := rules.Marshal() // It cannot fail for a value that was decoded.
	if r.byRules[string(encoded)] == nil {
		r.byRules[string(encoded)] = r.match(pod.Value)
	}
	r.bySpec[pod.Spec] = r.byRules[string(encoded)]
	return r.bySpec[pod.Spec]
}

func (r *reaches) match(pod *corev1.Pod) *reach {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	found := &reach{allows: make([]bool, len(r.nodes))}
	key := make([]byte, len(r.nodes))
	for i, node := range r.nodes {
		matches, _ := affinity.Match(node) // A malformed term matches nothing.
		if (matches || !r.heedsAffinity) && (!r.heedsTaints || tolerates(pod, node)) {
			found.allows[i] = true
			found.count++
			key[i] = 1
		}
	}
	if r.byNodes[string(key)] == nil {
		r.byNodes[string(key)] = found
	}
	return r.byNodes[string(key)]
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	isHard := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, refused := corehelpers.FindMatchingUntoleratedTaint(klog.Logger{}, taints, pod.Spec.Tolerations, isHard, true)
	return !refused
}

func (r *reach) contains(other *reach) bool {
	for i, allowed := range other.allows {
		if allowed && !r.allows[i] {
			return false
		}
	}
	return true
}

func (r *reach) overlaps(other *reach) bool {
	for i, allowed := range other.allows {
		if allowed && r.allows[i] {
			return true
		}
	}
	return false
}

// zoneReaches returns the nodes of each zone.
func zoneReaches(nodes []*corev1.Node) map[string]*reach {
	zones := map[string]*reach{}
	for i, node := range nodes {
		if zones[zoneOf(node)] == nil {
			zones[zoneOf(node)] = &reach{allows: make([]bool, len(nodes))}
		}
		zones[zoneOf(node)].allows[i] = true
		zones[zoneOf(node)].count++
	}
	return zones
}
