package volumebinding

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// topologyIndex files storage under a label value that a node must have to reach it. Every list is sorted, best first.
type topologyIndex[T ordered[T]] struct {
	unlabelled []T                       // those with a term that requires no label value
	byLabel    map[string]map[string][]T // by label, then by value
}

type ordered[T any] interface {
	compare(T) int
}

// near yields lists that together hold all that a node reaches, and maybe more. The index may be nil.
func (x *topologyIndex[T]) near(labels map[string]string) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if x == nil || !yield(x.unlabelled) {
			return
		}
		// Storage may be filed under far more labels than a node has, so the smaller map leads.
		if len(x.byLabel) > len(labels) {
			for label, value := range labels {
				if !yield(x.byLabel[label][value]) {
					return
				}
			}
			return
		}
		for label, byValue := range x.byLabel {
			if value, ok := labels[label]; ok && !yield(byValue[value]) {
				return
			}
		}
	}
}

// edit replaces the lists for the values of an In requirement.
func (x *topologyIndex[T]) edit(in *corev1.NodeSelectorRequirement, item T, change func([]T, T) []T) {
	byValue := x.byLabel[in.Key]
	if byValue == nil {
		byValue = map[string][]T{}
		x.byLabel[in.Key] = byValue
	}
	for _, value := range in.Values {
		byValue[value] = change(byValue[value], item)
		if len(byValue[value]) == 0 {
			delete(byValue, value)
		}
	}
	if len(byValue) == 0 {
		delete(x.byLabel, in.Key)
	}
}

func with[T ordered[T]](list []T, item T) []T {
	if i, found := slices.BinarySearchFunc(list, item, T.compare); !found {
		return slices.Insert(list, i, item)
	}
	return list
}

func without[T ordered[T]](list []T, item T) []T {
	if i, found := slices.BinarySearchFunc(list, item, T.compare); found {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// classIndex has a topologyIndex for each StorageClass that has any storage.
type classIndex[T ordered[T]] map[string]*topologyIndex[T]

func (byClass classIndex[T]) add(c *cluster.Cluster, class string, item T, nodes affinity) {
	x := byClass[class]
	if x == nil {
		x = &topologyIndex[T]{byLabel: map[string]map[string][]T{}}
		byClass[class] = x
	}
	for _, t := range nodes {
		if in := t.narrowest(c); in != nil {
			x.edit(in, item, with)
		} else {
			x.unlabelled = with(x.unlabelled, item)
		}
	}
}

// remove tries every In requirement, because which one is the narrowest may have changed since the item was added.
func (byClass classIndex[T]) remove(class string, item T, nodes affinity) {
	x := byClass[class]
	if x == nil {
		return
	}
	x.unlabelled = without(x.unlabelled, item)
	for _, t := range nodes {
		for i := range t {
			if t[i].Operator == corev1.NodeSelectorOpIn {
				x.edit(&t[i], item, without)
			}
		}
	}
	if len(x.unlabelled)+len(x.byLabel) == 0 {
		delete(byClass, class)
	}
}
