package interpodaffinity

import "github.com/berth-scheduler/berth/scheduler/internal/cluster"

// tally sums a weight for each pod, by the domains of one label.
type tally struct {
	label string
	*cluster.Topology
	sums    []int32 // by domain
	pods    int32   // all that were in some domain
	counted []weighted
	weights map[*cluster.NodeCounts]int32 // counted, once a trial needs it
}

// weighted is the pods of a cohort, or the owners of some terms, with what each of them counts.
type weighted struct {
	spots  *cluster.NodeCounts
	weight int32
}

func newTally(c *cluster.Cluster, label string) *tally {
	topology := c.Topology(label)
	return &tally{label: label, Topology: topology, sums: c.Scratch.Counts.Zeros(len(topology.Values))}
}

func (t *tally) add(spots *cluster.NodeCounts, weight int64) {
	t.counted = append(t.counted, weighted{spots: spots, weight: int32(weight)})
	for _, spot := range spots.List {
		if slot := spot.Node.Slot; slot >= 0 && t.Domain[slot] >= 0 {
			t.sums[t.Domain[slot]] += spot.Pods * int32(weight)
			t.pods += spot.Pods
		}
	}
}

// weightOf returns what a pod counts in the tally, or would count if it were on a node.
func (t *tally) weightOf(pod *cluster.Pod) int32 {
	if t.weights == nil {
		t.weights = make(map[*cluster.NodeCounts]int32, len(t.counted))
		for _, added := range t.counted {
			t.weights[added.spots] += added.weight
		}
	}
	weight := t.weights[&pod.Cohort.ByNode]
	if owners := pod.Cohort.Owners; owners != nil {
		weight += t.weights[&owners.ByNode]
	}
	return weight
}

// tallies has one tally for each label that some node has, in no fixed order.
type tallies struct {
	list    []*tally
	byLabel map[string]*tally // nil while there is at most one
}

func (all *tallies) of(c *cluster.Cluster, label string) *tally {
	if len(all.list) > 0 && all.list[0].label == label {
		return all.list[0]
	}
	if t := all.byLabel[label]; t != nil {
		return t
	}
	t := newTally(c, label)
	if len(all.list) == 1 {
		all.byLabel = map[string]*tally{}
	}
	if len(all.list) > 0 {
		all.byLabel[label] = t
	}
	all.list = append(all.list, t)
	return t
}

// fewTerms are quicker to add one by one than to sum up first.
const fewTerms = 4

// addSelected adds the pods that the incoming pod's terms select. The weights of many
// terms are summed first, so that a cohort's nodes are not visited once for each term.
func (all *tallies) addSelected(s subject, terms []cluster.Term) {
	type pair struct {
		tally  *tally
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
		t := all.of(s.Cluster, term.TopologyKey)
		for _, cohort := range selected {
			if len(terms) <= fewTerms {
				t.add(&cohort.ByNode, term.Weight)
			} else {
				weights[pair{tally: t, cohort: cohort}] += term.Weight
			}
		}
	}
	for p, weight := range weights {
		p.tally.add(&p.cohort.ByNode, weight)
	}
}
