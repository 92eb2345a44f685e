package labelindex

import (
	"iter"

	"k8s.io/apimachinery/pkg/labels"
)

// maxListsForEachValue keeps a selector with many values and many namespaces from taking a list for every pair.
const maxListsForEachValue = 8

// Selectors holds items that each have a selector. The zero value is empty.
type Selectors[T any] struct {
	table table[T]
	keys  []key // scratch
}

// Add files an item under one label that its selector requires. The namespaces are distinct, or are just AnyNamespace.
// An item with several may be found from other namespaces too.
func (s *Selectors[T]) Add(item T, selector *Selector, namespaces ...string) *Entry[T] {
	s.keys = s.keys[:0]
	if !selector.nothing && len(namespaces) > 0 {
		chosen := s.leastUsedLabel(selector, namespaces[0])
		if chosen != nil && min(len(chosen.values), len(namespaces)) > maxListsForEachValue {
			namespaces = []string{AnyNamespace}
		}
		for _, namespace := range namespaces {
			s.keys = chosen.appendKeys(s.keys, namespace)
		}
	}
	entry := &Entry[T]{item: item, selector: selector}
	s.table.add(entry, s.keys)
	return entry
}

// leastUsedLabel prefers a label with values to one without, and then the one under which the fewest items are filed.
// So selectors that share one label, such as the name of a chart, are told apart by another.
func (s *Selectors[T]) leastUsedLabel(selector *Selector, namespace string) *requiredLabel {
	const withoutValues = 1 << 30
	var best *requiredLabel
	var lowest int
	var keys []key
	for i := range selector.required {
		n := &selector.required[i]
		keys = n.appendKeys(keys[:0], namespace)
		use := s.table.count(keys)
		if n.values == nil {
			use += withoutValues
		}
		if best == nil || use < lowest {
			best = n
			lowest = use
		}
	}
	return best
}

// Remove takes an item out.
func (s *Selectors[T]) Remove(entry *Entry[T]) { s.table.remove(entry) }

// Empty reports whether no item can match anything.
func (s *Selectors[T]) Empty() bool { return len(s.table.lists) == 0 }

// Matching yields, each once, the items whose selector matches a set of labels in a namespace.
func (s *Selectors[T]) Matching(namespace string, set labels.Set) iter.Seq[T] {
	return func(yield func(T) bool) {
		if s.Empty() {
			return
		}
		search := func(k key) bool {
			for _, scope := range [...]string{namespace, AnyNamespace} {
				k.namespace = scope
				// Most clusters have only one form of key, and counting them saves the other lookups.
				if s.table.forms[k.form()] > 0 && !s.table.lists[k].yieldMatching(set, yield) {
					return false
				}
			}
			return true
		}
		if !search(key{by: byNamespace}) {
			return
		}
		for label, value := range set {
			if s.table.labels[label] == 0 {
				continue
			}
			if !search(key{by: byLabel, label: label}) {
				return
			}
			if !search(key{by: byValue, label: label, value: value}) {
				return
			}
		}
	}
}

// yieldMatching is false if the caller wants no more. The list may be nil.
func (l *list[T]) yieldMatching(set labels.Set, yield func(T) bool) bool {
	if l == nil {
		return true
	}
	for _, entry := range l.entries {
		if entry.removed || !entry.selector.Matches(set) {
			continue
		}
		if !yield(entry.item) {
			return false
		}
	}
	return true
}
