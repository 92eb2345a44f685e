package noderesources

import (
	"math"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (p fit) PreScore(in framework.Input) framework.Scoring {
	strategy := p.args.ScoringStrategy
	list, key := demands(strategy.Resources, in.Cluster.ScoringRequest(in.Pod))
	readsDevices := countDevices(in.Cluster, list)
	if strategy.Type == configv1.RequestedToCapacityRatio {
		return scoring(&ratio{demands: list, shape: strategy.RequestedToCapacityRatio.Shape}, key, readsDevices)
	}
	return scoring(&allocated{demands: list, most: strategy.Type == configv1.MostAllocated}, key, readsDevices)
}

// allocated is LeastAllocated or MostAllocated.
type allocated struct {
	demands []demand
	most    bool
}

func (s *allocated) Score(nodes cluster.Set, scores []int64) {
	arrays := arraysOf(nodes, s.demands)
	if len(arrays) == 2 && s.demands[0].weight == s.demands[1].weight {
		s.scorePair(nodes.Slots, arrays, scores)
		return
	}
	for i, slot := range nodes.Slots {
		scores[i] = s.mean(arrays, slot)
	}
}

// mean leaves out the resources that the node has none of.
func (s *allocated) mean(arrays []*cluster.ResourceArrays, slot int32) int64 {
	var sum, weights int64
	for j, resource := range arrays {
		if size := resource.Allocatable[slot]; size > 0 {
			d := &s.demands[j]
			sum += d.weight * rate(resource.NonZero[slot]+d.Value, size, s.most)
			weights += d.weight
		}
	}
	return sum / max(weights, 1)
}

// scorePair is mean unrolled for the usual two resources of equal weight.
func (s *allocated) scorePair(slots []int32, arrays []*cluster.ResourceArrays, scores []int64) {
	a, b := arrays[0], arrays[1]
	wantsA, wantsB := s.demands[0].Value, s.demands[1].Value
	most := s.most
	n := len(a.Allocatable)
	sizesA, usedA := a.Allocatable, a.NonZero[:n]
	sizesB, usedB := b.Allocatable[:n], b.NonZero[:n]
	scores = scores[:len(slots)]
	for i, slot := range slots {
		var sum, halve int64
		sizeA, sizeB := sizesA[slot], sizesB[slot]
		if sizeA > 0 {
			sum = rate(usedA[slot]+wantsA, sizeA, most)
			halve = 1
		}
		if sizeB > 0 {
			// The shift takes the mean if the node has both resources. The mask spares the check for a negative shift.
			sum = (sum + rate(usedB[slot]+wantsB, sizeB, most)) >> (halve & 1)
		}
		scores[i] = sum
	}
}

// UpperBound scores an imagined node that has the band's most favourable size and use of each resource.
func (s *allocated) UpperBound(band *cluster.Band) int64 {
	var sum, weights int64
	for j := range s.demands {
		d := &s.demands[j]
		extent := band.Extent(d.Name)
		if extent == nil {
			return framework.MaxScore
		}
		used, size := extent.NonZero.Min, extent.Allocatable.Max
		if s.most {
			used = extent.NonZero.Max
			size = extent.Allocatable.Min
		}
		sum += d.weight * rate(used+d.Value, size, s.most)
		weights += d.weight
	}
	return sum / max(weights, 1)
}

// rate is the percentage of a resource that is used if most is set, and else that which is free.
func rate(used, size int64, most bool) int64 {
	part := min(used, size)
	if !most {
		part = size - part
	}
	return percent(part, size)
}

func (s *allocated) Explain(node *cluster.Node) string {
	return describeUse(s.demands, node, (*cluster.Node).NonZero)
}

// ratio is RequestedToCapacityRatio.
type ratio struct {
	demands []demand
	shape   []configv1.UtilizationShapePoint
}

func (s *ratio) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		var sum, weights int64
		for _, d := range s.demands {
			size, used := d.amounts(node, (*cluster.Node).NonZero)
			if size <= 0 {
				continue
			}
			utilization := percent(min(used+d.Value, size), size)
			if score := framework.Interpolate(s.shape, utilization); score > 0 {
				sum += score * d.weight
				weights += d.weight
			}
		}
		scores[i] = int64(math.Round(float64(sum) / float64(max(weights, 1))))
	}
}

func (s *ratio) Explain(node *cluster.Node) string {
	return describeUse(s.demands, node, (*cluster.Node).NonZero)
}
