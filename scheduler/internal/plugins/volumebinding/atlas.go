package volumebinding

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// atlas files storage under a label value that a node must have to reach it,
// so that a node is held against its own storage and not the whole cluster's.
// Every list is sorted, best first.
type atlas[T filed[T]] struct {
	unanchored []T
	sections   []section[T]              // in no fixed order
	byLabel    map[string]map[string][]T // the same sections
}

type filed[T any] interface {
	compare(T) int
}

type section[T any] struct {
	label   string
	byValue map[string][]T
}

// near yields lists that together hold all that a node reaches, and maybe more.
func (a *atlas[T]) near(labels map[string]string) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if a == nil || len(a.unanchored) > 0 && !yield(a.unanchored) {
			return
		}
		// Storage may be filed under far more labels than a node has.
		if len(a.sections) > len(labels) {
			for label, value := range labels {
				if list := a.byLabel[label][value]; len(list) > 0 && !yield(list) {
					return
				}
			}
			return
		}
		for i := range a.sections {
			if value, ok := labels[a.sections[i].label]; ok {
				if list := a.sections[i].byValue[value]; len(list) > 0 && !yield(list) {
					return
				}
			}
		}
	}
}

func (a *atlas[T]) add(item T, r reach) { a.edit(r, func(list []T) []T { return with(list, item) }) }

func (a *atlas[T]) remove(item T, r reach) {
	a.edit(r, func(list []T) []T { return without(list, item) })
	emptied := slices.ContainsFunc(r, func(t term) bool {
		anchor := t.anchor()
		return anchor != nil && len(a.byLabel[anchor.Key]) == 0
	})
	if emptied {
		maps.DeleteFunc(a.byLabel, func(_ string, byValue map[string][]T) bool { return len(byValue) == 0 })
		a.sections = slices.DeleteFunc(a.sections, func(s section[T]) bool { return len(s.byValue) == 0 })
	}
}

func (a *atlas[T]) empty() bool { return len(a.unanchored)+len(a.sections) == 0 }

func (a *atlas[T]) edit(r reach, change func([]T) []T) {
	for _, t := range r {
		anchor := t.anchor()
		if anchor == nil {
			a.unanchored = change(a.unanchored)
			continue
		}
		byValue := a.section(anchor.Key)
		for _, value := range anchor.Values {
			if byValue[value] = change(byValue[value]); len(byValue[value]) == 0 {
				delete(byValue, value)
			}
		}
	}
}

func (a *atlas[T]) section(label string) map[string][]T {
	byValue := a.byLabel[label]
	if byValue == nil {
		byValue = map[string][]T{}
		a.byLabel[label] = byValue
		a.sections = append(a.sections, section[T]{label: label, byValue: byValue})
	}
	return byValue
}

// anchor returns the In requirement that is likely to leave the fewest nodes, or nil.
func (t term) anchor() (best *corev1.NodeSelectorRequirement) {
	for i := range t {
		if t[i].Operator == corev1.NodeSelectorOpIn && (best == nil || breadth(t[i].Key) < breadth(best.Key)) {
			best = &t[i]
		}
	}
	return best
}

func breadth(label string) int {
	switch label {
	case corev1.LabelHostname:
		return 0
	case corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone:
		return 2
	case corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion, corev1.LabelOSStable, corev1.LabelArchStable:
		return 3
	default:
		return 1 // a CSI driver's own topology key
	}
}

func with[T filed[T]](list []T, item T) []T {
	if i, found := slices.BinarySearchFunc(list, item, T.compare); !found {
		return slices.Insert(list, i, item)
	}
	return list
}

func without[T filed[T]](list []T, item T) []T {
	if i, found := slices.BinarySearchFunc(list, item, T.compare); found {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// atlases has an atlas for each StorageClass that has any storage.
type atlases[T filed[T]] map[string]*atlas[T]

func (a atlases[T]) add(class string, item T, r reach) {
	if a[class] == nil {
		a[class] = &atlas[T]{byLabel: map[string]map[string][]T{}}
	}
	a[class].add(item, r)
}

func (a atlases[T]) remove(class string, item T, r reach) {
	if of := a[class]; of != nil {
		if of.remove(item, r); of.empty() {
			delete(a, class)
		}
	}
}
