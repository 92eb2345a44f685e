package noderesources

import (
	"math"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// BalancedName is the plugin's name in a configuration.
const BalancedName = "NodeResourcesBalancedAllocation"

type balanced struct{ resources []configv1.ResourceSpec }

// NewBalanced returns the plugin that prefers nodes whose resources would be used in equal shares.
func NewBalanced(settings framework.Settings) (framework.Plugin, error) {
	return balanced{settings.Args.Balanced.Resources}, nil
}

func (balanced) Scope() framework.Scope { return framework.NodePods }

func (p balanced) PreScore(in framework.Input) framework.Scoring {
	list, key := demands(in.Cluster, p.resources, in.Pod.Shape.Usage.Request)
	if !slices.ContainsFunc(list, func(d demand) bool { return d.Value > 0 }) {
		return framework.Scoring{}
	}
	return framework.Scoring{Scorer: balance(list), Key: key}
}

type balance []demand

func (b balance) Score(nodes []*cluster.Node, scores []int64) {
	shares := make([]float64, len(b))
	for i, node := range nodes {
		n := 0
		for j := range b {
			d := &b[j]
			if size := node.Allocatable.Get(d.ID); size > 0 {
				shares[n] = float64(min(node.Requested.Get(d.ID)+d.Value, size)) / float64(size)
				n++
			}
		}
		var deviation float64
		if n == 2 {
			deviation = math.Abs(float64((shares[0] - shares[1]) / 2))
		} else if n > 2 {
			deviation = standardDeviation(shares[:n])
		}
		scores[i] = int64(float64(1-deviation) * framework.MaxScore)
	}
}

func standardDeviation(shares []float64) float64 {
	var total, squares float64
	for _, share := range shares {
		total += share
	}
	mean := total / float64(len(shares))
	for _, share := range shares {
		squares += float64((share - mean) * (share - mean))
	}
	return math.Sqrt(squares / float64(len(shares)))
}

func (b balance) Explain(node *cluster.Node) string {
	return describeUse(b, node, func(node *cluster.Node, id cluster.Resource) int64 { return node.Requested.Get(id) })
}
