package interpodaffinity

import "github.com/berth-scheduler/berth/scheduler/internal/cluster"

// tally sums a weight for each pod, by the domains of one label.
type tally struct {
	label string
	*cluster.Topology
	sums    []int32 // by domain
	pods    int32   // all that were in some domain
	cohorts []*cluster.Cohort
	times   map[*cluster.Cohort]int32 // cohorts as a multiset, once a trial needs it
}

func newTally(c *cluster.Cluster, label string) *tally {
	topology := c.Topology(label)
	return &tally{label: label, Topology: topology, sums: c.Scratch.Counts.Zeros(len(topology.Values))}
}

func (t *tally) add(cohort *cluster.Cohort, weight int64) {
	t.cohorts = append(t.cohorts, cohort)
	for _, spot := range cohort.Spots {
		if slot := spot.Node.Slot; slot >= 0 && t.Domain[slot] >= 0 {
			t.sums[t.Domain[slot]] += spot.Pods * int32(weight)
			t.pods += spot.Pods
		}
	}
}

// tallies has one tally for each label, in no fixed order.
type tallies []*tally

func (all *tallies) of(c *cluster.Cluster, label string) *tally {
	for _, t := range *all {
		if t.label == label {
			return t
		}
	}
	*all = append(*all, newTally(c, label))
	return (*all)[len(*all)-1]
}
