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

	groups map[string]map[*termGroup]struct{} // by topology key, whether or not a node has it

	// A term is filed by the pod labels that it needs, or failing that by the namespace labels.
	byPod, byNamespace [termKinds]labelindex.Selectors[groupedTerm]

	search  uint64 // numbers the calls of TermsMatching
	matches []TermMatch
}

// termGroup is the terms of one kind, one topology key and one TermOwners.
type termGroup struct {
	owners      *TermOwners
	kind        TermKind
	topologyKey string
	terms       []*Term
	entries     []*labelindex.Entry[groupedTerm] // for each term; nil while no node has the key

	search uint64 // the last in which a term matched
	match  int    // the group's place in that search's matches
}

type groupedTerm struct {
	term  *Term
	group *termGroup
}

func (c *Cluster) addTerms(owners *TermOwners) {
	for kind := range termKinds {
		terms := owners.Terms.ofKind(kind)
		byKey := map[string]*termGroup{}
		for i := range terms {
			term := &terms[i]
			if term.Weight == 0 {
				continue
			}
			group := byKey[term.TopologyKey]
			if group == nil {
				group = &termGroup{owners: owners, kind: kind, topologyKey: term.TopologyKey}
				byKey[term.TopologyKey] = group
				owners.groups = append(owners.groups, group)
			}
			group.terms = append(group.terms, term)
		}
	}
	x := &c.terms
	for _, group := range owners.groups {
		if x.groups[group.topologyKey] == nil {
			x.groups[group.topologyKey] = map[*termGroup]struct{}{}
		}
		x.groups[group.topologyKey][group] = struct{}{}
		if c.AnyNodeHas(group.topologyKey) {
			x.file(group)
		}
	}
}

func (c *Cluster) removeTerms(owners *TermOwners) {
	x := &c.terms
	for _, group := range owners.groups {
		x.unfile(group)
		delete(x.groups[group.topologyKey], group)
		if len(x.groups[group.topologyKey]) == 0 {
			delete(x.groups, group.topologyKey)
		}
	}
	owners.groups = nil
}

// keyAppeared follows the first node to have a label, and keyVanished the last.
func (x *termIndex) keyAppeared(label string) {
	for group := range x.groups[label] {
		x.file(group)
	}
}

func (x *termIndex) keyVanished(label string) {
	for group := range x.groups[label] {
		x.unfile(group)
	}
}

func filedByNamespace(term *Term) bool {
	return term.Empty() && len(term.namespaces) == 0 && term.namespaceSelector != nil && term.namespaceSelector.NeedsLabel()
}

func (x *termIndex) file(group *termGroup) {
	group.entries = make([]*labelindex.Entry[groupedTerm], len(group.terms))
	for i, term := range group.terms {
		item := groupedTerm{term: term, group: group}
		if filedByNamespace(term) {
			group.entries[i] = x.byNamespace[group.kind].Add(item, term.namespaceSelector, labelindex.AnyNamespace)
		} else {
			group.entries[i] = x.byPod[group.kind].Add(item, term.Selector, term.scope(group.owners.Namespace)...)
		}
	}
}

func (x *termIndex) unfile(group *termGroup) {
	for i, entry := range group.entries {
		if filedByNamespace(group.terms[i]) {
			x.byNamespace[group.kind].Remove(entry)
		} else {
			x.byPod[group.kind].Remove(entry)
		}
	}
	group.entries = nil
}

// TermsMatching returns the placed pods' terms of one kind that match a cohort, in no fixed order. It may
// leave out those whose topology key no node has. The list is valid until the next call.
func (c *Cluster) TermsMatching(kind TermKind, cohort *Cohort) []TermMatch {
	x := &c.terms
	x.search++
	x.matches = x.matches[:0]
	if len(x.groups) == 0 {
		return nil
	}
	if !c.caches {
		c.matchEveryTerm(kind, cohort)
		return x.matches
	}
	for found := range x.byPod[kind].Matching(cohort.Namespace, cohort.Labels) {
		if c.covers(found.term, found.group.owners.Namespace, cohort.Namespace) {
			x.noteMatch(found.group, found.term)
		}
	}
	if !x.byNamespace[kind].Empty() {
		for found := range x.byNamespace[kind].Matching(cohort.Namespace, c.namespaceLabels(cohort.Namespace)) {
			x.noteMatch(found.group, found.term)
		}
	}
	return x.matches
}

func (c *Cluster) matchEveryTerm(kind TermKind, cohort *Cohort) {
	for _, owners := range c.terms.owners {
		for _, group := range owners.groups {
			for _, term := range group.terms {
				if group.kind == kind && c.Matches(term, owners.Namespace, cohort) {
					c.terms.noteMatch(group, term)
				}
			}
		}
	}
}

func (x *termIndex) noteMatch(group *termGroup, term *Term) {
	if group.search != x.search {
		group.search = x.search
		group.match = len(x.matches)
		x.matches = append(x.matches, TermMatch{Owners: group.owners, TopologyKey: group.topologyKey})
	}
	x.matches[group.match].Weight += term.Weight
}
