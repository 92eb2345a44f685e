package labelindex

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	// fewCandidates are quicker to match again than to keep the result for.
	fewCandidates = 8
	// maxKept bounds the matches that are kept, over all selectors, and maxKeptResults the selectors.
	maxKept        = 1 << 20
	maxKeptResults = 1 << 13
)

// Labelled is an item of Sets. Its labels must not change while it is there.
type Labelled interface {
	LabelSet() labels.Set
}

// Sets holds items that each have a namespace and a set of labels. The zero value is empty.
type Sets[T Labelled] struct {
	table table[T]
	keys  []key // scratch

	results map[query]*result[T]
	version uint64 // moves whenever an item comes or goes
	kept    int    // the size of results: their matches and the text of their selectors

	// An attempt often asks one thing several times, and so does the next replica's.
	last      lastQuery
	lastItems []T
}

type query struct{ namespace, selector string }

type lastQuery struct {
	selector  *Selector
	namespace string
	version   uint64
}

// result is what a selector with many candidates matched, so that it is matched against each item only once.
type result[T any] struct {
	matches []*Entry[T]
	serial  uint64 // of the last entry that it knows of
	version uint64
}

// Add files an item under its namespace and under each of its labels.
func (s *Sets[T]) Add(item T, namespace string) *Entry[T] {
	entry := &Entry[T]{item: item}
	// index relies on the namespace's list coming first.
	s.table.add(entry, []key{{namespace: namespace, by: byNamespace}, {namespace: AnyNamespace, by: byNamespace}})
	for label, value := range item.LabelSet() {
		withLabel := s.table.file(entry, key{namespace: AnyNamespace, by: byLabel, label: label})
		if withLabel.indexed {
			s.index(entry, label, value)
		}
	}
	s.version++
	return entry
}

// index files an entry in the finer lists of one of its labels.
func (s *Sets[T]) index(entry *Entry[T], label, value string) {
	namespace := entry.lists[0].key.namespace
	s.table.file(entry, key{namespace: namespace, by: byLabel, label: label})
	s.table.file(entry, key{namespace: namespace, by: byValue, label: label, value: value})
	s.table.file(entry, key{namespace: AnyNamespace, by: byValue, label: label, value: value})
}

// ensureIndexed builds a label's finer lists when a selector first needs them. No selector ever
// names the labels that have another value on every pod, as a StatefulSet's do, so those cost little.
func (s *Sets[T]) ensureIndexed(label string) {
	withLabel := s.table.lists[key{namespace: AnyNamespace, by: byLabel, label: label}]
	if withLabel == nil || withLabel.indexed {
		return
	}
	withLabel.indexed = true
	for _, entry := range withLabel.entries {
		if !entry.removed {
			s.index(entry, label, entry.item.LabelSet()[label])
		}
	}
}

// Remove takes an item out.
func (s *Sets[T]) Remove(entry *Entry[T]) {
	s.table.remove(entry)
	s.version++
}

// Has reports whether any item is in a namespace.
func (s *Sets[T]) Has(namespace string) bool {
	return s.table.lists[key{namespace: namespace, by: byNamespace}] != nil
}

// AppendMatching appends the items that a selector matches in a namespace, which may be AnyNamespace.
func (s *Sets[T]) AppendMatching(items []T, selector *Selector, namespace string) []T {
	if asked := (lastQuery{selector: selector, namespace: namespace, version: s.version}); asked != s.last {
		s.last = asked
		s.lastItems = s.search(s.lastItems[:0], selector, namespace)
	}
	return append(items, s.lastItems...)
}

func (s *Sets[T]) search(items []T, selector *Selector, namespace string) []T {
	if selector.nothing {
		return items
	}
	q := query{namespace: namespace, selector: selector.Key()}
	if r := s.results[q]; r != nil && r.version == s.version {
		return appendItems(items, r.matches)
	}
	keys, candidates := s.shortestLists(selector, namespace)
	if candidates > fewCandidates {
		return appendItems(items, s.updatedResult(q, selector, keys).matches)
	}
	var few [fewCandidates]*Entry[T]
	return appendItems(items, s.match(few[:0], selector, keys, 0))
}

func appendItems[T any](items []T, entries []*Entry[T]) []T {
	for _, entry := range entries {
		items = append(items, entry.item)
	}
	return items
}

// shortestLists picks the required label that the fewest items have. It returns the keys of their lists, and how many they are.
func (s *Sets[T]) shortestLists(selector *Selector, namespace string) (keys []key, candidates int) {
	var best *requiredLabel
	for i := range selector.required {
		s.ensureIndexed(selector.required[i].label)
		s.keys = selector.required[i].appendKeys(s.keys[:0], namespace)
		count := s.table.count(s.keys)
		if best == nil || count < candidates {
			best = &selector.required[i]
			candidates = count
		}
	}
	s.keys = best.appendKeys(s.keys[:0], namespace)
	if best == nil {
		candidates = s.table.count(s.keys)
	}
	return s.keys, candidates
}

// match appends the entries of the lists that were added after a serial, and that the selector matches.
func (s *Sets[T]) match(matches []*Entry[T], selector *Selector, keys []key, serial uint64) []*Entry[T] {
	for _, k := range keys {
		l := s.table.lists[k]
		if l == nil {
			continue
		}
		for _, entry := range l.after(serial) {
			if !entry.removed && selector.Matches(entry.item.LabelSet()) {
				matches = append(matches, entry)
			}
		}
	}
	return matches
}

// updatedResult brings a kept result up to date: it drops the items that are gone, and tries only those added since.
func (s *Sets[T]) updatedResult(q query, selector *Selector, keys []key) *result[T] {
	if s.results == nil || s.kept > maxKept || len(s.results) > maxKeptResults {
		s.results = map[query]*result[T]{}
		s.kept = 0
	}
	r := s.results[q]
	if r == nil {
		r = &result[T]{}
		s.results[q] = r
		s.kept += len(q.selector)
	}
	s.kept -= len(r.matches)
	r.matches = slices.DeleteFunc(r.matches, (*Entry[T]).isRemoved)
	r.matches = s.match(r.matches, selector, keys, r.serial)
	r.serial = s.table.serial
	r.version = s.version
	s.kept += len(r.matches)
	return r
}
