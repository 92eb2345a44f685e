package volumebinding

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// affinity selects the nodes from which storage can be used: those whose labels meet all of one term.
type affinity []term

type term []corev1.NodeSelectorRequirement

var anywhere = affinity{nil}

// volumeAffinity ignores matchFields, as the kubelet does when it mounts the volume.
func volumeAffinity(volume *corev1.PersistentVolume) (nodes affinity) {
	stated := volume.Spec.NodeAffinity
	if stated == nil || stated.Required == nil {
		return anywhere
	}
	for _, t := range stated.Required.NodeSelectorTerms {
		if len(t.MatchExpressions)+len(t.MatchFields) > 0 {
			nodes = append(nodes, t.MatchExpressions)
		}
	}
	return nodes
}

func classAffinity(allowed []corev1.TopologySelectorTerm) (nodes affinity) {
	if len(allowed) == 0 {
		return anywhere
	}
	for _, topology := range allowed {
		var t term
		for _, e := range topology.MatchLabelExpressions {
			t = append(t, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		if len(t) > 0 {
			nodes = append(nodes, t)
		}
	}
	return nodes
}

func selectorAffinity(selector *metav1.LabelSelector) affinity {
	if selector == nil {
		return nil
	}
	var t term
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		t = append(t, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	for _, e := range selector.MatchExpressions {
		t = append(t, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values})
	}
	return affinity{t}
}

func (a affinity) matches(labels map[string]string) bool {
	return slices.ContainsFunc(a, func(t term) bool {
		for i := range t {
			if !meets(labels, &t[i]) {
				return false
			}
		}
		return true
	})
}

// meets reads the requirement as it is: parsing it into a selector costs more than all the matching of a local volume.
func meets(labels map[string]string, r *corev1.NodeSelectorRequirement) bool {
	value, has := labels[r.Key]
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return has && slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return len(r.Values) > 0 && (!has || !slices.Contains(r.Values, value))
	case corev1.NodeSelectorOpExists:
		return has
	case corev1.NodeSelectorOpDoesNotExist:
		return !has
	case corev1.NodeSelectorOpGt:
		return len(r.Values) == 1 && less(r.Values[0], value)
	case corev1.NodeSelectorOpLt:
		return len(r.Values) == 1 && less(value, r.Values[0])
	default:
		return false
	}
}

func less(a, b string) bool {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	return errA == nil && errB == nil && x < y
}

// narrowest returns the In requirement whose label divides the nodes most finely, or nil.
// The choice only affects speed.
func (t term) narrowest(c *cluster.Cluster) (best *corev1.NodeSelectorRequirement) {
	domains := func(label string) int {
		if !c.AnyNodeHas(label) {
			return math.MaxInt
		}
		return len(c.Topology(label).Values)
	}
	for i := range t {
		if t[i].Operator == corev1.NodeSelectorOpIn && (best == nil || domains(t[i].Key) > domains(best.Key)) {
			best = &t[i]
		}
	}
	return best
}

// key is equal only for equal affinities, which String does not promise.
func (a affinity) key() string { return fmt.Sprintf("%q", []term(a)) }

func (a affinity) String() string {
	if len(a) == 0 {
		return "no labels that a node can have"
	}
	terms := make([]string, len(a))
	for i, t := range a {
		parts := make([]string, len(t))
		for j, e := range t {
			parts[j] = e.Key + " " + string(e.Operator)
			if len(e.Values) > 0 {
				parts[j] += " (" + strings.Join(e.Values, ", ") + ")"
			}
		}
		terms[i] = strings.Join(parts, " and ")
	}
	return strings.Join(terms, " or ")
}
