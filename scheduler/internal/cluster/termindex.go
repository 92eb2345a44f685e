package cluster

import "github.com/berth-scheduler/berth/scheduler/internal/labelindex"

// TermKind is one of the three lists in Terms.
type TermKind uint8

// The kinds of term.
const (
	RequiredAffinity TermKind = iota
	RequiredAntiAffinity
	Preferred
	termKinds
)

func (t *Terms) ofKind(kind TermKind) []Term {
	return [termKinds][]Term{RequiredAffinity: t.Affinity, RequiredAntiAffinity: t.AntiAffinity, Preferred: t.Preferred}[kind]
}

// TermMatch sums up those terms of some pods that have one topology key and that match a cohort.
type TermMatch struct {
	Owners      *TermOwners
	TopologyKey string
	Weight      int64
}

// termIndex finds the terms that match a pod. It holds only those that can affect
// one: their owners are placed, and some node has their topology key.
type termIndex struct {
	owners map[ownersKey]*TermOwners
	serial uint64

	sets map[string]map[*termSet]struct{} // by topology key, whether or not a node has it

	// A term is indexed by the pod labels that it needs, or failing that by the namespace labels.
	byPod, byNamespace [termKinds]labelindex.Selectors[indexedTerm]

	search  uint64 // numbers the calls of TermsMatching
	matches []TermMatch
}

// termSet is the terms of one kind, one topology key and one TermOwners.
type termSet struct {
	owners      *TermOwners
	kind        TermKind
	topologyKey string
	terms       []*Term
	entries     []*labelindex.Entry[indexedTerm] // for each term; nil while no node has the key

	search uint64 // the last in which a term matched
	match  int    // the set's place in that search's matches
}

type indexedTerm struct {
	term *Term
	set  *termSet
}

func (c *Cluster) addTerms(owners *TermOwners) {
	for kind := range termKinds {
		terms := owners.Terms.ofKind(kind)
		byKey := map[string]*termSet{}
		for i := range terms {
			term := &terms[i]
			if term.Weight == 0 {
				continue
			}
			set := byKey[term.TopologyKey]
			if set == nil {
				set = &termSet{owners: owners, kind: kind, topologyKey: term.TopologyKey}
				byKey[term.TopologyKey] = set
				owners.sets = append(owners.sets, set)
			}
			set.terms = append(set.terms, term)
		}
	}
	x := &c.terms
	for _, set := range owners.sets {
		if x.sets[set.topologyKey] == nil {
			x.sets[set.topologyKey] = map[*termSet]struct{}{}
		}
		x.sets[set.topologyKey][set] = struct{}{}
		if c.AnyNodeHas(set.topologyKey) {
			x.index(set)
		}
	}
}

func (c *Cluster) removeTerms(owners *TermOwners) {
	x := &c.terms
	for _, set := range owners.sets {
		x.unindex(set)
		delete(x.sets[set.topologyKey], set)
		if len(x.sets[set.topologyKey]) == 0 {
			delete(x.sets, set.topologyKey)
		}
	}
	owners.sets = nil
}

// keyAppeared follows the first node to have a label, and keyVanished the last.
func (x *termIndex) keyAppeared(label string) {
	for set := range x.sets[label] {
		x.index(set)
	}
}

func (x *termIndex) keyVanished(label string) {
	for set := range x.sets[label] {
		x.unindex(set)
	}
}

// indexedByNamespace reports whether a term selects all pods of the namespaces with some label. Only that label can narrow a search.
func indexedByNamespace(term *Term) bool {
	return term.Empty() && len(term.namespaces) == 0 && term.namespaceSelector != nil && term.namespaceSelector.NeedsLabel()
}

func (x *termIndex) index(set *termSet) {
	set.entries = make([]*labelindex.Entry[indexedTerm], len(set.terms))
	for i, term := range set.terms {
		item := indexedTerm{term: term, set: set}
		if indexedByNamespace(term) {
			set.entries[i] = x.byNamespace[set.kind].Add(item, term.namespaceSelector, labelindex.AnyNamespace)
		} else {
			set.entries[i] = x.byPod[set.kind].Add(item, term.Selector, term.scope(set.owners.Namespace)...)
		}
	}
}

func (x *termIndex) unindex(set *termSet) {
	for i, entry := range set.entries {
		if indexedByNamespace(set.terms[i]) {
			x.byNamespace[set.kind].Remove(entry)
		} else {
			x.byPod[set.kind].Remove(entry)
		}
	}
	set.entries = nil
}

// TermsMatching returns the placed pods' terms of one kind that match a cohort, in no fixed order. It may
// leave out those whose topology key no node has. The list is valid until the next call.
func (c *Cluster) TermsMatching(kind TermKind, cohort *Cohort) []TermMatch {
	x := &c.terms
	x.search++
	x.matches = x.matches[:0]
	if len(x.sets) == 0 {
		return nil
	}
	if !c.caches {
		c.matchEveryTerm(kind, cohort)
		return x.matches
	}
	for found := range x.byPod[kind].Matching(cohort.Namespace, cohort.Labels) {
		if c.covers(found.term, found.set.owners.Namespace, cohort.Namespace) {
			x.noteMatch(found.set, found.term)
		}
	}
	if !x.byNamespace[kind].Empty() {
		for found := range x.byNamespace[kind].Matching(cohort.Namespace, c.namespaceLabels(cohort.Namespace)) {
			x.noteMatch(found.set, found.term)
		}
	}
	return x.matches
}

// matchEveryTerm is the search without the index, which the tests compare it with.
func (c *Cluster) matchEveryTerm(kind TermKind, cohort *Cohort) {
	for _, owners := range c.terms.owners {
		for _, set := range owners.sets {
			for _, term := range set.terms {
				if set.kind == kind && c.Matches(term, owners.Namespace, cohort) {
					c.terms.noteMatch(set, term)
				}
			}
		}
	}
}

// noteMatch adds a term's weight to its set's match. Numbering the searches saves clearing every set before each one.
func (x *termIndex) noteMatch(set *termSet, term *Term) {
	if set.search != x.search {
		set.search = x.search
		set.match = len(x.matches)
		x.matches = append(x.matches, TermMatch{Owners: set.owners, TopologyKey: set.topologyKey})
	}
	x.matches[set.match].Weight += term.Weight
}
