package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Evicting pods can end a conflict, but cannot bring the pods that an affinity asks for.
const (
	failsAffinity     framework.Code = -1
	failsAntiAffinity framework.Code = 1
	failsExisting     framework.Code = 2
)

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	existingTerms := in.Cluster.TermsMatching(cluster.RequiredAntiAffinity, in.Pod.Cohort)
	if in.Pod.Shape.Terms == nil && len(existingTerms) == 0 {
		return framework.Filtering{}
	}
	f := &filter{incoming: newIncoming(in)}
	if f.terms.Err != nil {
		cause := f.terms.Err.Error()
		return framework.Filtering{Reject: "parsing pod: " + cause, Quotation: cause}
	}
	// Owners that are only nominated add nothing here. They are listed so that they count on a copy of their node.
	for _, match := range existingTerms {
		f.existing.of(in.Cluster, match.TopologyKey).add(&match.Owners.ByNode, 1)
	}
	f.anti.addSelected(f.incoming, f.terms.AntiAffinity)
	f.countAffinity()
	if len(f.affinity)+len(f.anti.list)+len(f.existing.list) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: f}
}

type filter struct {
	incoming
	affinity      []*domainCounts // for each topology key in the order of the terms, of the pods that match all terms
	matchesItself bool            // the pod matches all its own terms, so it may be the first of its kind
	anti          countsByLabel
	existing      countsByLabel
}

func (f *filter) countAffinity() {
	terms := f.terms.Affinity
	if len(terms) == 0 {
		return
	}
	f.matchesItself = f.matchesAffinity(f.Pod.Cohort)
	peers := f.Cluster.Selected(&terms[0], f.Pod.Namespace)
	if len(terms) > 1 {
		peers = slices.DeleteFunc(peers, func(c *cluster.Cohort) bool { return !f.matchesAffinity(c) })
	}
	seen := map[string]bool{}
	for i := range terms {
		label := terms[i].TopologyKey
		if seen[label] {
			continue
		}
		seen[label] = true
		counts := newDomainCounts(f.Cluster, label)
		f.affinity = append(f.affinity, counts)
		if !f.Cluster.AnyNodeHas(label) {
			return // every node fails on this term, if not before
		}
		for _, cohort := range peers {
			counts.add(&cohort.ByNode, 1)
		}
	}
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	switch {
	case len(f.affinity) > 0 && !f.satisfiesAffinity(node):
		return failsAffinity
	case f.anti.occupied(node):
		return failsAntiAffinity
	case f.existing.occupied(node):
		return failsExisting
	}
	return framework.Pass
}

func (f *filter) Sift(nodes cluster.Set) []int32 {
	slots := f.existing.keepUnoccupied(f.anti.keepUnoccupied(nodes.Slots))
	if len(f.affinity) == 0 {
		return slots
	}
	return cluster.Keep(slots, func(slot int32) bool { return f.satisfiesAffinity(nodes.Nodes[slot]) })
}

func (f *filter) AppendExceptions(c *cluster.Cluster, slots []int32) ([]int32, bool) {
	return appendExceptions(c, slots, f.affinity, f.anti.list, f.existing.list)
}

func (all *countsByLabel) keepUnoccupied(slots []int32) []int32 {
	for _, counts := range all.list {
		domains, sums := counts.Domain, counts.tally.Sums
		slots = cluster.Keep(slots, func(slot int32) bool { return domains[slot] < 0 || sums[domains[slot]] <= 0 })
	}
	return slots
}

// satisfiesAffinity reports whether each of the node's domains has a matching pod. If there is none
// anywhere, a pod that matches its own terms passes, or the first replica could never be placed.
func (f *filter) satisfiesAffinity(node *cluster.Node) bool {
	inEachDomain, anywhere := true, false
	for _, counts := range f.affinity {
		domain := counts.Domain[node.Slot]
		if domain < 0 {
			return false
		}
		delta := counts.delta(node)
		inEachDomain = inEachDomain && counts.tally.Sums[domain]+delta > 0
		anywhere = anywhere || counts.pods+delta > 0
	}
	return inEachDomain || !anywhere && f.matchesItself
}

func (all *countsByLabel) occupied(node *cluster.Node) bool {
	return slices.ContainsFunc(all.list, func(counts *domainCounts) bool { return counts.occupied(node) })
}

// occupied reports whether a counted pod is in the node's domain.
func (d *domainCounts) occupied(node *cluster.Node) bool {
	domain := d.Domain[node.Slot]
	return domain >= 0 && d.tally.Sums[domain]+d.delta(node) > 0
}

// delta corrects a count for the pods that were added to a copy of a node, or removed from it.
// The loops are in a function of their own so that this one is inlined.
func (d *domainCounts) delta(node *cluster.Node) int32 {
	if !node.Altered() {
		return 0
	}
	return d.deltaOfCopy(node)
}

func (d *domainCounts) deltaOfCopy(node *cluster.Node) (delta int32) {
	for _, pod := range node.Added {
		delta += d.weightOf(pod)
	}
	for _, pod := range node.Removed {
		delta -= d.weightOf(pod)
	}
	return delta
}

func (*filter) Reasons(code framework.Code) []string {
	switch code {
	case failsAffinity:
		return []string{"node(s) didn't match pod affinity rules"}
	case failsAntiAffinity:
		return []string{"node(s) didn't match pod anti-affinity rules"}
	default:
		return []string{"node(s) didn't satisfy existing pods anti-affinity rules"}
	}
}
