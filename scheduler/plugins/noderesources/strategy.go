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

// nonZero is a node's use with the scoring defaults.
func nonZero(node *cluster.Node, id cluster.Resource) int64 {
	switch id {
	case cluster.CPU:
		return node.NonZeroCPU
	case cluster.Memory:
		return node.NonZeroMemory
	default:
		return node.Requested.Get(id)
	}
}

// allocated is LeastAllocated or MostAllocated.
type allocated struct {
	demands []demand
	most    bool
}

func (s *allocated) Score(nodes []*cluster.Node, scores []int64) {
	for i, node := range nodes {
		var sum, weights int64
		for j := range s.demands {
			d := &s.demands[j]
			size := node.Allocatable.Get(d.ID)
			if size <= 0 {
				continue
			}
			part := min(nonZero(node, d.ID)+d.Value, size)
			if !s.most {
				part = size - part
			}
			sum, weights = sum+percent(part, size)*d.weight, weights+d.weight
		}
		scores[i] = sum / max(weights, 1)
	}
}

func (s *allocated) Explain(node *cluster.Node) string { return describeUse(s.demands, node, nonZero) }

// ratio is RequestedToCapacityRatio.
type ratio struct {
	demands []demand
	shape   []configv1.UtilizationShapePoint
}

func (s *ratio) Score(nodes []*cluster.Node, scores []int64) {
	for i, node := range nodes {
		var sum, weights int64
		for _, d := range s.demands {
			size := node.Allocatable.Get(d.ID)
			if size <= 0 {
				continue
			}
			if score := framework.Interpolate(s.shape, percent(min(nonZero(node, d.ID)+d.Value, size), size)); score > 0 {
				sum, weights = sum+score*d.weight, weights+d.weight
			}
		}
		scores[i] = int64(math.Round(float64(sum) / float64(max(weights, 1))))
	}
}

func (s *ratio) Explain(node *cluster.Node) string { return describeUse(s.demands, node, nonZero) }
