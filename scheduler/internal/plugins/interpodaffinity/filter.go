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
	shunning := in.Cluster.TermsMatching(cluster.RequiredAntiAffinity, in.Pod.Cohort)
	if in.Pod.Shape.Terms == nil && len(shunning) == 0 {
		return framework.Filtering{}
	}
	f := &filter{subject: newSubject(in)}
	if f.terms.Err != nil {
		cause := f.terms.Err.Error()
		return framework.Filtering{Reject: "parsing pod: " + cause, Quotation: cause}
	}
	// A tally is made for owners that are only nominated too, so that a trial can count them.
	for _, match := range shunning {
		f.existing.of(in.Cluster, match.TopologyKey).add(&match.Owners.ByNode, 1)
	}
	f.anti.addSelected(f.subject, f.terms.AntiAffinity)
	f.countPeers()
	if len(f.affinity)+len(f.anti.list)+len(f.existing.list) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: f}
}

type filter struct {
	subject
	affinity []*tally // for each topology key in the order of the terms, of the pods that match all terms
	first    bool     // the pod matches all its own terms, so it may start the group
	anti     tallies
	existing tallies
}

func (f *filter) countPeers() {
	terms := f.terms.Affinity
	if len(terms) == 0 {
		return
	}
	f.first = f.attractedTo(f.Pod.Cohort)
	peers := f.Cluster.Selected(&terms[0], f.Pod.Namespace)
	if len(terms) > 1 {
		peers = slices.DeleteFunc(peers, func(c *cluster.Cohort) bool { return !f.attractedTo(c) })
	}
	seen := map[string]bool{}
	for i := range terms {
		label := terms[i].TopologyKey
		if seen[label] {
			continue
		}
		seen[label] = true
		t := newTally(f.Cluster, label)
		f.affinity = append(f.affinity, t)
		if !f.Cluster.AnyNodeHas(label) {
			return // every node fails on this term, if not before
		}
		for _, cohort := range peers {
			t.add(&cohort.ByNode, 1)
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

func (all *tallies) vacant(slots []int32) []int32 {
	for _, t := range all.list {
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

func (all *tallies) occupied(node *cluster.Node) bool {
	for _, t := range all.list {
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

// shift corrects a count for a trial.
func (t *tally) shift(node *cluster.Node) int32 {
	if !node.Altered() {
		return 0
	}
	return t.shiftOfTrial(node)
}

func (t *tally) shiftOfTrial(node *cluster.Node) (shift int32) {
	for _, pod := range node.Added {
		shift += t.weightOf(pod)
	}
	for _, pod := range node.Removed {
		shift -= t.weightOf(pod)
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
