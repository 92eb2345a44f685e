package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

const (
	failsAffinity     framework.Code = -1
	failsAntiAffinity framework.Code = 1
	failsExisting     framework.Code = 2
)

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	if in.Pod.Shape.Terms == nil && len(in.Cluster.WithTerms()) == 0 {
		return framework.Filtering{}
	}
	f := &filter{subject: newSubject(in)}
	if f.terms.Err != nil {
		cause := f.terms.Err.Error()
		return framework.Filtering{Reject: "parsing pod: " + cause, Quotation: cause}
	}
	f.countOwn()
	f.countExisting()
	if len(f.affinity)+len(f.anti)+len(f.existing) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: f}
}

type filter struct {
	subject
	affinity []*tally // for each term, of the pods that match all terms
	first    bool     // the pod matches all its own terms, so it may start the group
	anti     tallies
	existing tallies
}

func (f *filter) countOwn() {
	if terms := f.terms.Affinity; len(terms) > 0 {
		f.first = f.attractedTo(f.Pod.Cohort)
		peers := slices.DeleteFunc(f.selected(&terms[0]), func(c *cluster.Cohort) bool { return !f.attractedTo(c) })
		for i := range terms {
			t := newTally(f.Cluster, terms[i].TopologyKey)
			for _, cohort := range peers {
				t.add(cohort, 1)
			}
			f.affinity = append(f.affinity, t)
		}
	}
	for i := range f.terms.AntiAffinity {
		term := &f.terms.AntiAffinity[i]
		t := f.anti.of(f.Cluster, term.TopologyKey)
		for _, cohort := range f.selected(term) {
			t.add(cohort, 1)
		}
	}
}

// countExisting also makes a tally for a cohort that is only pending, so that a nominee's terms are heard.
func (f *filter) countExisting() {
	for _, cohort := range f.Cluster.WithTerms() {
		for i := range cohort.Terms.AntiAffinity {
			if term := &cohort.Terms.AntiAffinity[i]; f.Cluster.Matches(term, cohort.Namespace, f.Pod.Cohort) {
				f.existing.of(f.Cluster, term.TopologyKey).add(cohort, 1)
			}
		}
	}
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	switch {
	case len(f.affinity) > 0 && !f.hasPeers(node):
		return failsAffinity
	case f.anti.occupied(node):
		return failsAntiAffinity
	case f.existing.occupied(node):
		return failsExisting
	}
	return framework.Pass
}

func (f *filter) Sift(nodes cluster.Set) []int32 {
	slots := f.existing.vacant(f.anti.vacant(nodes.Slots))
	if len(f.affinity) == 0 {
		return slots
	}
	return cluster.Keep(slots, func(slot int32) bool { return f.hasPeers(nodes.Nodes[slot]) })
}

func (all tallies) vacant(slots []int32) []int32 {
	for _, t := range all {
		domains, sums := t.Domain, t.sums
		slots = cluster.Keep(slots, func(slot int32) bool { return domains[slot] < 0 || sums[domains[slot]] <= 0 })
	}
	return slots
}

func (f *filter) hasPeers(node *cluster.Node) bool {
	everywhere, anywhere := true, false
	for _, t := range f.affinity {
		domain := t.Domain[node.Slot]
		if domain < 0 {
			return false
		}
		shift := t.shift(node)
		everywhere, anywhere = everywhere && t.sums[domain]+shift > 0, anywhere || t.pods+shift > 0
	}
	return everywhere || !anywhere && f.first
}

func (all tallies) occupied(node *cluster.Node) bool {
	for _, t := range all {
		if t.occupied(node) {
			return true
		}
	}
	return false
}

func (t *tally) occupied(node *cluster.Node) bool {
	domain := t.Domain[node.Slot]
	return domain >= 0 && t.sums[domain]+t.shift(node) > 0
}

// shift corrects a count for a trial. A cohort counts as often as it was added.
func (t *tally) shift(node *cluster.Node) int32 {
	if !node.Altered() {
		return 0
	}
	return t.shiftOfTrial(node)
}

func (t *tally) shiftOfTrial(node *cluster.Node) (shift int32) {
	if t.times == nil {
		t.times = make(map[*cluster.Cohort]int32, len(t.cohorts))
		for _, cohort := range t.cohorts {
			t.times[cohort]++
		}
	}
	for _, pod := range node.Added {
		shift += t.times[pod.Cohort]
	}
	for _, pod := range node.Removed {
		shift -= t.times[pod.Cohort]
	}
	return shift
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
