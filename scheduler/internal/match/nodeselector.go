package match

import (
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// maxRequirements is the longest term that the helper library is given. It copies and sorts a term's
// requirements once for each of them, which takes minutes for a term with tens of thousands.
const maxRequirements = 16

func isLong(term *corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions)+len(term.MatchFields) > maxRequirements
}

// pieces cuts a term into selectors that a node matches all of exactly if it matches the term.
func pieces(term *corev1.NodeSelectorTerm) (all []*corev1.NodeSelector) {
	for part := range slices.Chunk(term.MatchExpressions, maxRequirements) {
		all = append(all, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: part}}})
	}
	for part := range slices.Chunk(term.MatchFields, maxRequirements) {
		all = append(all, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: part}}})
	}
	return all
}

// longTerm is a term that was parsed in pieces.
type longTerm []*nodeaffinity.LazyErrorNodeSelector

func parseLong(term *corev1.NodeSelectorTerm) (parsed longTerm) {
	for _, piece := range pieces(term) {
		parsed = append(parsed, nodeaffinity.NewLazyErrorNodeSelector(piece))
	}
	return parsed
}

func validateLong(term *corev1.NodeSelectorTerm) error {
	for _, piece := range pieces(term) {
		if _, err := nodeaffinity.NewNodeSelector(piece); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func (t longTerm) matches(node *corev1.Node) bool {
	for _, piece := range t {
		if matches, _ := piece.Match(node); !matches {
			return false
		}
	}
	return true
}

// splitLongTerms returns a selector's long terms, and the selector with an empty term, which matches nothing, in the place of each.
func splitLongTerms(selector *corev1.NodeSelector) (short *corev1.NodeSelector, long []*corev1.NodeSelectorTerm) {
	short = selector
	for i := range selector.NodeSelectorTerms {
		term := &selector.NodeSelectorTerms[i]
		if !isLong(term) {
			continue
		}
		if short == selector {
			short = &corev1.NodeSelector{NodeSelectorTerms: slices.Clone(selector.NodeSelectorTerms)}
		}
		short.NodeSelectorTerms[i] = corev1.NodeSelectorTerm{}
		long = append(long, term)
	}
	return short, long
}

// NodeSelector is a parsed node selector. A term that does not parse matches nothing.
type NodeSelector struct {
	short *nodeaffinity.LazyErrorNodeSelector
	long  []longTerm
}

// NewNodeSelector parses a node selector, in time that is linear in its size.
func NewNodeSelector(selector *corev1.NodeSelector) *NodeSelector {
	short, long := splitLongTerms(selector)
	s := &NodeSelector{short: nodeaffinity.NewLazyErrorNodeSelector(short)}
	for _, term := range long {
		s.long = append(s.long, parseLong(term))
	}
	return s
}

// ValidateNodeSelector returns an error if some term of a node selector does not parse.
func ValidateNodeSelector(selector *corev1.NodeSelector) error {
	short, long := splitLongTerms(selector)
	if _, err := nodeaffinity.NewNodeSelector(short); err != nil {
		return errors.WithStack(err)
	}
	for _, term := range long {
		if err := validateLong(term); err != nil {
			return err
		}
	}
	return nil
}

// Matches reports whether a node matches some term.
func (s *NodeSelector) Matches(node *corev1.Node) bool {
	if matches, _ := s.short.Match(node); matches {
		return true
	}
	return slices.ContainsFunc(s.long, func(term longTerm) bool { return term.matches(node) })
}

// RequiredNodeAffinity is a pod's node selector together with its required node affinity.
type RequiredNodeAffinity struct {
	labels   labels.Selector // nil if there are none
	affinity *NodeSelector   // nil if there is none
}

// NewRequiredNodeAffinity parses what a pod requires of a node.
func NewRequiredNodeAffinity(spec *corev1.PodSpec) RequiredNodeAffinity {
	var r RequiredNodeAffinity
	if len(spec.NodeSelector) > 0 {
		r.labels = labels.SelectorFromSet(spec.NodeSelector)
	}
	if required := RequiredAffinity(spec); required != nil {
		r.affinity = NewNodeSelector(required)
	}
	return r
}

// Matches reports whether a node meets the requirement.
func (r RequiredNodeAffinity) Matches(node *corev1.Node) bool {
	if r.labels != nil && !r.labels.Matches(labels.Set(node.Labels)) {
		return false
	}
	return r.affinity == nil || r.affinity.Matches(node)
}

// PreferredTerms are parsed preferred terms.
type PreferredTerms struct {
	short   *nodeaffinity.PreferredSchedulingTerms
	long    []longTerm
	weights []int64 // of long
}

// NewPreferredTerms parses preferred terms, in time that is linear in their size.
func NewPreferredTerms(terms []corev1.PreferredSchedulingTerm) (*PreferredTerms, error) {
	p := &PreferredTerms{}
	short := slices.Clone(terms)
	for i := range terms {
		term := &terms[i].Preference
		if !isLong(term) || terms[i].Weight == 0 {
			continue
		}
		if err := validateLong(term); err != nil {
			return nil, err
		}
		short[i] = corev1.PreferredSchedulingTerm{}
		p.long = append(p.long, parseLong(term))
		p.weights = append(p.weights, int64(terms[i].Weight))
	}
	var err error
	p.short, err = nodeaffinity.NewPreferredSchedulingTerms(short)
	return p, errors.WithStack(err)
}

// Score sums the weights of the terms that a node matches.
func (p *PreferredTerms) Score(node *corev1.Node) int64 {
	score := p.short.Score(node)
	for i, term := range p.long {
		if term.matches(node) {
			score += p.weights[i]
		}
	}
	return score
}
