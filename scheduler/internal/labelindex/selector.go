package labelindex

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Selector is a parsed label selector, with what an index needs to know of it.
type Selector struct {
	labels.Selector

	required []requiredLabel
	nothing  bool   // it matches no set at all
	text     string // Key's result, once it was asked for
}

// requiredLabel is a label that every matching set has.
type requiredLabel struct {
	label  string
	values []string // each once; nil if any value will do
}

// NewSelector wraps a parsed selector.
func NewSelector(parsed labels.Selector) *Selector {
	requirements, selects := parsed.Requirements()
	s := &Selector{Selector: parsed, nothing: !selects}
	for i := range requirements {
		requirement := &requirements[i]
		switch requirement.Operator() {
		case selection.In, selection.Equals, selection.DoubleEquals:
			values := requirement.ValuesUnsorted()
			slices.Sort(values)
			s.required = append(s.required, requiredLabel{label: requirement.Key(), values: slices.Compact(values)})
		case selection.Exists:
			s.required = append(s.required, requiredLabel{label: requirement.Key()})
		default:
			// The other operators rule sets out, and give nothing to look up.
		}
	}
	return s
}

// Key is the same for selectors with the same requirements.
func (s *Selector) Key() string {
	if s.nothing {
		return "nothing"
	}
	if s.text == "" {
		s.text = ":" + s.String()
	}
	return s.text
}

// NeedsLabel reports whether the selector matches only sets that have some label, by which an index can find them.
func (s *Selector) NeedsLabel() bool { return len(s.required) > 0 }

// Requires reports whether the selector matches only sets in which a label has this value.
func (s *Selector) Requires(label, value string) bool {
	return slices.ContainsFunc(s.required, func(r requiredLabel) bool { return r.label == label && len(r.values) == 1 && r.values[0] == value })
}

// appendKeys appends the keys of the lists that hold the sets of a namespace that have the label. If n is nil, that is all of them.
func (n *requiredLabel) appendKeys(keys []key, namespace string) []key {
	if n == nil {
		return append(keys, key{namespace: namespace, by: byNamespace})
	}
	if n.values == nil {
		return append(keys, key{namespace: namespace, by: byLabel, label: n.label})
	}
	for _, value := range n.values {
		keys = append(keys, key{namespace: namespace, by: byValue, label: n.label, value: value})
	}
	return keys
}
