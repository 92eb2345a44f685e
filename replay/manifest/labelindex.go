package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// labelIndex finds the objects that a selector matches without trying it on all of them. Objects are known by their
// position in a list that the caller keeps, and belong to a scope, such as a pod's namespace or a volume's class.
type labelIndex struct {
	labels    []labels.Set
	positions map[indexKey][]int
}

// indexKey stands for all objects of a scope, for those that have a label, or for those where it has a certain value.
type indexKey struct {
	scope, label, value string
	hasValue            bool
}

// add indexes the object at the next position.
func (x *labelIndex) add(scope string, set labels.Set) {
	if x.positions == nil {
		x.positions = map[indexKey][]int{}
	}
	file := func(key indexKey) { x.positions[key] = append(x.positions[key], len(x.labels)) }
	file(indexKey{scope: scope})
	for label, value := range set {
		if label != "" {
			file(indexKey{scope: scope, label: label})
			file(indexKey{scope: scope, label: label, value: value, hasValue: true})
		}
	}
	x.labels = append(x.labels, set)
}

// matching returns the positions of the objects in scope that selector matches, in rising order.
func (x *labelIndex) matching(scope string, selector labels.Selector) []int {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	// Every match meets every requirement, so it is enough to try the objects that meet the rarest one.
	rarest := []indexKey{{scope: scope}}
	for _, requirement := range requirements {
		keys := keysOf(scope, requirement)
		if keys != nil && x.count(keys) < x.count(rarest) {
			rarest = keys
		}
	}
	var matches []int
	for _, key := range rarest {
		for _, position := range x.positions[key] {
			if selector.Matches(x.labels[position]) {
				matches = append(matches, position)
			}
		}
	}
	slices.Sort(matches)
	return matches
}

func (x *labelIndex) count(keys []indexKey) int {
	total := 0
	for _, key := range keys {
		total += len(x.positions[key])
	}
	return total
}

// keysOf returns the keys of the objects that meet a requirement, or nil if an object without the label meets it too.
func keysOf(scope string, requirement labels.Requirement) []indexKey {
	var keys []indexKey
	switch requirement.Operator() {
	case selection.Equals, selection.In:
		for value := range requirement.Values() {
			keys = append(keys, indexKey{scope: scope, label: requirement.Key(), value: value, hasValue: true})
		}
	case selection.Exists:
		keys = append(keys, indexKey{scope: scope, label: requirement.Key()})
	default:
	}
	return keys
}
