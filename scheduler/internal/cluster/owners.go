package cluster

import "github.com/berth-scheduler/berth/scheduler/internal/labelindex"

// TermOwners is the pods of one namespace that have the same terms. Their labels
// may differ, as those of a StatefulSet's pods do, and the terms are still matched only once.
type TermOwners struct {
	Namespace string
	Terms     *Terms
	ByNode    NodeCounts

	serial  uint64     // stands for the owners in a cohort's key
	cohorts int        // how many cohorts refer to it
	placed  int        // pods that are on a node or nominated
	sets    []*termSet // nil unless some pod is placed

	antiAffinity *labelindex.Selectors[*Term] // built when AntiAffinityMatches first needs it
}

type ownersKey struct{ namespace, terms string }

// ownersOf returns nil for no terms. The caller counts its cohort in.
func (x *termIndex) ownersOf(namespace string, terms *Terms) *TermOwners {
	if terms == nil {
		return nil
	}
	key := ownersKey{namespace: namespace, terms: terms.key}
	owners := x.owners[key]
	if owners == nil {
		x.serial++
		owners = &TermOwners{Namespace: namespace, Terms: terms, serial: x.serial}
		x.owners[key] = owners
	}
	return owners
}

// release follows the end of one of the owners' cohorts.
func (x *termIndex) release(owners *TermOwners) {
	owners.cohorts--
	if owners.cohorts == 0 {
		delete(x.owners, ownersKey{namespace: owners.Namespace, terms: owners.Terms.key})
	}
}

func (c *Cluster) countPlacedOwner(pod *Pod, sign int32) {
	owners := pod.Cohort.Owners
	if pod.Node != nil {
		owners.ByNode.count(pod, sign)
	}
	owners.placed += int(sign)
	if owners.placed == 0 {
		c.removeTerms(owners)
	} else if owners.placed == 1 && sign > 0 {
		c.addTerms(owners)
	}
}

// AntiAffinityMatches reports whether the required anti-affinity of some pods, placed or not, matches a cohort.
func (c *Cluster) AntiAffinityMatches(owners *TermOwners, cohort *Cohort) bool {
	if owners == nil || len(owners.Terms.AntiAffinity) == 0 {
		return false
	}
	if owners.antiAffinity == nil {
		owners.antiAffinity = &labelindex.Selectors[*Term]{}
		for i := range owners.Terms.AntiAffinity {
			term := &owners.Terms.AntiAffinity[i]
			owners.antiAffinity.Add(term, term.Selector, term.scope(owners.Namespace)...)
		}
	}
	for term := range owners.antiAffinity.Matching(cohort.Namespace, cohort.Labels) {
		if c.covers(term, owners.Namespace, cohort.Namespace) {
			return true
		}
	}
	return false
}
