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
	// The low half of each score sums the weights of the node's resources, and the high half their weighted scores.
	const half = 32
	scores = scores[:len(nodes.Slots)]
	clear(scores)
	for _, d := range s.demands {
		ledger, wanted, weight, most := nodes.Ledger(d.ID), d.Value, d.weight, s.most
		sizes, used := ledger.Allocatable, ledger.NonZero[:len(ledger.Allocatable)]
		for i, slot := range nodes.Slots {
			if size := sizes[slot]; size > 0 {
				part := min(used[slot]+wanted, size)
				if !most {
					part = size - part
				}
				scores[i] += (percent(part, size)<<half + 1) * weight
			}
		}
	}
	for i, sums := range scores {
		scores[i] = int64(uint32(sums>>half) / max(uint32(sums), 1))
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
