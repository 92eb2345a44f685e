package plan

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// setBound finds a cost below which the nodes cannot have the resources that the pods ask for, however those are moved.
// One node of each shape joins the cluster in a trial, so that each demand knows the shapes that can serve it.
func (g *growing) setBound(p *player) {
	began := p.begin()
	defer p.rollback(began)
	p.apply(g.query.Objects)
	shapeOf := map[string]int{}
	for i, shape := range g.shapes {
		shapeOf[p.add(shape)] = i
	}
	rolling := p.removeRolling()
	measure := g.gauge.on(p)
	amongShapes := newReaches(p, g.shapeNodes())
	waiting := p.state.PodsWhere(func(pod *projector.Pod) bool {
		// A pod that waits for its Deployment takes the place of one that is still counted, unless that was removed.
		w := p.WorkloadOf(pod.Value)
		isSurplus := simulate.WhyNotCreated(pod.Value) != "" && w.Kind != "StatefulSet" && !rolling.Has(w)
		return p.isWanted(pod) && !isSurplus && g.fractionalPrice(measure.requests(pod), amongShapes.of(pod).allows) > 0
	})
	inv := newInventory(p, measure, func(*projector.Pod) bool { return true }, waiting)
	g.bound, g.scarcest = inv.leastCost(func(d *demand) (float64, string) { return g.shortageOf(d, inv, shapeOf).leastCost() })
	g.bound = roundCost(g.bound)
}

// removeRolling removes the pods that a rollout may yet replace or end, since their successors can be smaller or fewer.
// It returns their workloads, and leaves the pods that those have yet to create.
func (p *player) removeRolling() sets.Set[simulate.Workload] {
	rolling := sets.New(p.applied.Rolling()...)
	revisions := map[simulate.Workload]string{}
	for pod := range p.state.Pods() {
		w := p.WorkloadOf(pod.Value)
		if w.Kind != "Deployment" || pod.Finished() {
			continue
		}
		if revision, seen := revisions[w]; seen && revision != simulate.RevisionHash(pod.Value) {
			rolling.Insert(w)
		}
		revisions[w] = simulate.RevisionHash(pod.Value)
	}
	for _, pod := range p.state.PodsWhere(func(pod *projector.Pod) bool { return rolling.Has(p.WorkloadOf(pod.Value)) }) {
		if simulate.WhyNotCreated(pod.Value) == "" {
			p.Remove(pod.Ref)
		}
	}
	return rolling
}

// shortage is what the present nodes lack for one demand, and the shapes that can make that up.
// Its amounts have one more number at the end, which counts nodes for the pods that each need their own.
type shortage struct {
	names    []string
	lack     amounts
	capacity []amounts
	prices   []float64
}

func (g *growing) shortageOf(d *demand, inv *inventory, shapeOf map[string]int) *shortage {
	s := &shortage{lack: append(slices.Clone(d.amounts), float64(d.apart))}
	for _, name := range inv.resources {
		s.names = append(s.names, string(name))
	}
	s.names = append(s.names, lackOfNodes)
	byDomain := map[string]amounts{}
	newNodesAreLost := g.survive != corev1.LabelHostname
	for i, node := range inv.nodes {
		if !d.allows[i] {
			continue
		}
		domain := domainOf(node, g.survive)
		if domain != "" && byDomain[domain] == nil {
			byDomain[domain] = make(amounts, len(s.lack))
		}
		if shape, isShape := shapeOf[node.Name]; isShape {
			s.capacity = append(s.capacity, append(slices.Clone(g.capacity[shape]), 1))
			s.prices = append(s.prices, g.shapes[shape].Price)
			newNodesAreLost = newNodesAreLost && domain != ""
			continue
		}
		capacity := append(slices.Clone(inv.capacity[i]), 1)
		s.lack.add(capacity, -1)
		if domain != "" {
			byDomain[domain].add(capacity, 1)
		}
	}
	s.allowForLosses(byDomain, newNodesAreLost)
	return s
}

// allowForLosses adds to the lack what the loss of a domain takes away. If each new node is in one of the domains,
// it is of use in all the losses but one.
func (s *shortage) allowForLosses(byDomain map[string]amounts, newNodesAreLost bool) {
	for r, lack := range s.lack {
		sum := 0.0
		for _, lost := range byDomain {
			s.lack[r] = max(s.lack[r], lack+lost[r])
			sum += max(lack+lost[r], 0)
		}
		if newNodesAreLost && len(byDomain) > 1 {
			s.lack[r] = max(s.lack[r], sum/float64(len(byDomain)-1))
		}
	}
}

// leastCost prices the lack by each resource, and by mixes of two. No shape gives more of any mix for its price than the best.
func (s *shortage) leastCost() (least float64, resource string) {
	const mixes = 20
	for a := range s.lack {
		for b := range s.lack[:a+1] {
			for step := 0; step <= mixes && s.lack[a] > 0 && s.lack[b] > 0; step++ {
				share := float64(step) / mixes
				best := 0.0
				for i, capacity := range s.capacity {
					best = max(best, (share*capacity[a]/s.lack[a]+(1-share)*capacity[b]/s.lack[b])/s.prices[i])
				}
				if best > 0 && 1/best > least+tolerance {
					least = 1 / best
					resource = s.names[b]
					if share > 0.5 {
						resource = s.names[a]
					}
				}
			}
		}
	}
	switch {
	case least == 0:
		return 0, ""
	case allEqual(s.prices):
		return math.Ceil(least/s.prices[0]-tolerance) * s.prices[0], resource
	}
	return max(least, slices.Min(s.prices)), resource
}

// weights turn amounts into a size, of which the whole lack has what its dearest resource costs. A resource that
// would cost much less to provide counts for little, since it comes with the others.
func (s *shortage) weights() amounts {
	costs := make(amounts, len(s.lack))
	for r, lack := range s.lack {
		for i, capacity := range s.capacity {
			if capacity[r] > 0 {
				costs[r] = min(cmp.Or(costs[r], math.Inf(1)), lack/capacity[r]*s.prices[i])
			}
		}
	}
	const steepness = 8
	weights := make(amounts, len(s.lack))
	dearest, sum := 0.0, 0.0
	for _, cost := range costs {
		dearest = max(dearest, cost)
		sum += math.Pow(cost, steepness)
	}
	for r, cost := range costs {
		if cost > 0 {
			weights[r] = math.Pow(cost, steepness) / sum * dearest / s.lack[r]
		}
	}
	return weights
}
