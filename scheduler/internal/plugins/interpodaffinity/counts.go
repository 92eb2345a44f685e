package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// domainCounts sums a weight for each pod, by the domains of one label.
type domainCounts struct {
	label string
	*cluster.Topology
	tally   *cluster.Tally // by domain
	pods    int32          // all that were in some domain
	counted []weighted
	weights map[*cluster.NodeCounts]int32 // counted as a map, built when weightOf first needs it
}

// weighted is the pods of a cohort, or the owners of some terms, with what each of them counts.
type weighted struct {
	byNode *cluster.NodeCounts
	weight int32
}

func newDomainCounts(c *cluster.Cluster, label string) *domainCounts {
	topology := c.Topology(label)
	return &domainCounts{label: label, Topology: topology, tally: c.Scratch.Tally(len(topology.Values))}
}

func (d *domainCounts) add(byNode *cluster.NodeCounts, weight int64) {
	d.counted = append(d.counted, weighted{byNode: byNode, weight: int32(weight)})
	for _, count := range byNode.List {
		if slot := count.Node.Slot; slot >= 0 && d.Domain[slot] >= 0 {
			d.tally.Add(int32(slot), d.Domain[slot], count.Pods*int32(weight))
			d.pods += count.Pods
		}
	}
}

// appendExceptions appends the nodes that may have other sums than the rest of their pool. It is false if those are not known.
func appendExceptions(c *cluster.Cluster, slots []int32, lists ...[]*domainCounts) ([]int32, bool) {
	for _, list := range lists {
		for _, counts := range list {
			exceptions, ok := c.Exceptions(counts.label, counts.Topology, counts.tally)
			if !ok {
				return slots, false
			}
			slots = append(slots, exceptions...)
		}
	}
	return slots, true
}

// weightOf returns what a pod adds to its domain's sum, or would add if it were on a node.
func (d *domainCounts) weightOf(pod *cluster.Pod) int32 {
	if d.weights == nil {
		d.weights = make(map[*cluster.NodeCounts]int32, len(d.counted))
		for _, added := range d.counted {
			d.weights[added.byNode] += added.weight
		}
	}
	weight := d.weights[&pod.Cohort.ByNode]
	if owners := pod.Cohort.Owners; owners != nil {
		weight += d.weights[&owners.ByNode]
	}
	return weight
}

// countsByLabel has one domainCounts for each label that some node has, in no fixed order.
type countsByLabel struct {
	list    []*domainCounts
	byLabel map[string]*domainCounts // nil while there is at most one
}

func (all *countsByLabel) of(c *cluster.Cluster, label string) *domainCounts {
	if len(all.list) > 0 && all.list[0].label == label {
		return all.list[0]
	}
	if counts := all.byLabel[label]; counts != nil {
		return counts
	}
	counts := newDomainCounts(c, label)
	if len(all.list) == 1 {
		all.byLabel = map[string]*domainCounts{}
	}
	if len(all.list) > 0 {
		all.byLabel[label] = counts
	}
	all.list = append(all.list, counts)
	return counts
}

// fewTerms are quicker to add one by one than to sum up first.
const fewTerms = 4

// addSelected adds the pods that the incoming pod's terms select. The weights of many
// terms are summed first, so that a cohort's nodes are not visited once for each term.
func (all *countsByLabel) addSelected(s incoming, terms []cluster.Term) {
	type pair struct {
		counts *domainCounts
		cohort *cluster.Cohort
	}
	weights := map[pair]int64{}
	for i := range terms {
		term := &terms[i]
		if !s.Cluster.AnyNodeHas(term.TopologyKey) {
			continue
		}
		selected := s.Cluster.Selected(term, s.Pod.Namespace)
		if len(selected) == 0 {
			continue
		}
		counts := all.of(s.Cluster, term.TopologyKey)
		counts.counted = slices.Grow(counts.counted, len(selected))
		for _, cohort := range selected {
			if len(terms) <= fewTerms {
				counts.add(&cohort.ByNode, term.Weight)
			} else {
				weights[pair{counts: counts, cohort: cohort}] += term.Weight
			}
		}
	}
	for p, weight := range weights {
		p.counts.add(&p.cohort.ByNode, weight)
	}
}
