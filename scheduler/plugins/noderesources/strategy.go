package noderesources

import (
	"math"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (p fit) PreScore(in framework.Input) framework.Scoring {
	strategy := p.args.ScoringStrategy
	list, key := demands(in.Cluster, strategy.Resources, in.Cluster.ScoringRequest(in.Pod.Value))
	if strategy.Type == configv1.RequestedToCapacityRatio {
		return framework.Scoring{Scorer: &ratio{list, strategy.RequestedToCapacityRatio.Shape}, Key: key}
	}
	return framework.Scoring{Scorer: &allocated{list, strategy.Type == configv1.MostAllocated}, Key: key}
}

// allocated is LeastAllocated or MostAllocated.
type allocated struct {
	demands []demand
	most    bool
}

func (s *allocated) Score(nodes cluster.Set, scores []int64) {
	scores = scores[:len(nodes.Slots)]
	clear(scores)
	lacking := nodes.Scratch.Counts.Zeros(len(scores)) // the weights of the resources that a node has none of
	var weights int32
	for _, d := range s.demands {
		weights += int32(d.weight)
		s.add(nodes.Slots, nodes.Ledger(d.ID), d, scores, lacking)
	}
	// Sums are small, so multiplying by this and shifting divides them exactly, and much faster.
	const shift = 40
	reciprocal := 1<<shift/int64(max(weights, 1)) + 1
	for i, sum := range scores {
		if scores[i] = sum * reciprocal >> shift; lacking[i] != 0 {
			scores[i] = sum / int64(max(weights-lacking[i], 1))
		}
	}
}

func (s *allocated) add(slots []int32, ledger *cluster.Ledger, d demand, sums []int64, lacking []int32) {
	sizes, used, most := ledger.Allocatable, ledger.NonZero[:len(ledger.Allocatable)], s.most
	sums = sums[:len(slots)]
	for i, slot := range slots {
		size := sizes[slot]
		if size <= 0 {
			lacking[i] += int32(d.weight)
			continue
		}
		part := min(used[slot]+d.Value, size)
		if !most {
			part = size - part
		}
		sums[i] += percent(part, size) * d.weight
	}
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
			size := node.Allocatable.Get(d.ID)
			if size <= 0 {
				continue
			}
			if score := framework.Interpolate(s.shape, percent(min(node.NonZero(d.ID)+d.Value, size), size)); score > 0 {
				sum, weights = sum+score*d.weight, weights+d.weight
			}
		}
		scores[i] = int64(math.Round(float64(sum) / float64(max(weights, 1))))
	}
}

func (s *ratio) Explain(node *cluster.Node) string {
	return describeUse(s.demands, node, (*cluster.Node).NonZero)
}
