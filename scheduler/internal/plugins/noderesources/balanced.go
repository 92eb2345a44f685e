package noderesources

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// BalancedName is the plugin's name in a configuration.
const BalancedName = "NodeResourcesBalancedAllocation"

type balanced struct {
	resources []configv1.ResourceSpec
	scratch   []int64 // for all its scorers
}

// NewBalanced returns the plugin that prefers nodes whose resources would be used in equal shares.
func NewBalanced(settings framework.Settings) (framework.Plugin, error) {
	return &balanced{resources: settings.Args.Balanced.Resources}, nil
}

func (*balanced) Scope() framework.Scope { return framework.NodePods }

func (p *balanced) PreScore(in framework.Input) framework.Scoring {
	list, key := demands(p.resources, in.Pod.Shape.Usage.Request)
	if !slices.ContainsFunc(list, func(d demand) bool { return d.Value > 0 }) {
		return framework.Scoring{}
	}
	readsDevices := countDevices(in.Cluster, list)
	if in.Cluster.Behaviours.BalanceRatesTheChange {
		return scoring(newBalanceChange(list, &p.scratch), key, readsDevices)
	}
	return scoring(balance(list), key, readsDevices)
}

// balance scores a node by how little the used shares of its resources would deviate from each other.
type balance []demand

func (b balance) Score(nodes cluster.Set, scores []int64) {
	arrays := arraysOf(nodes, b)
	if len(b) == 2 {
		scorePair(nodes.Slots, arrays[0], arrays[1], b[0].Value, b[1].Value, scores)
		return
	}
	shares := make([]float64, 0, len(b))
	for i, slot := range nodes.Slots {
		shares = shares[:0]
		for j := range arrays {
			if size := arrays[j].Allocatable[slot]; size > 0 {
				shares = append(shares, share(arrays[j].Requested[slot]+b[j].Value, size))
			}
		}
		scores[i] = evennessOf(shares)
	}
}

// of is Score for one node, without the cluster's arrays.
func (b balance) of(node *cluster.Node) int64 {
	var shares []float64
	for _, d := range b {
		if size, used := d.amounts(node, requested); size > 0 {
			shares = append(shares, share(used+d.Value, size))
		}
	}
	return evennessOf(shares)
}

func evennessOf(shares []float64) int64 {
	switch len(shares) {
	case 0, 1:
		return evenness(0)
	case 2:
		return evenness(halfGap(shares[0], shares[1]))
	default:
		return evenness(standardDeviation(shares))
	}
}

// scorePair is the loop of Score unrolled for the usual two resources. Cutting the arrays to one length saves bounds checks.
func scorePair(slots []int32, a, b *cluster.ResourceArrays, wantsA, wantsB int64, scores []int64) {
	n := len(a.Allocatable)
	sizesA, usedA := a.Allocatable, a.Requested[:n]
	sizesB, usedB := b.Allocatable[:n], b.Requested[:n]
	scores = scores[:len(slots)]
	for i, slot := range slots {
		var deviation float64
		if sizeA, sizeB := sizesA[slot], sizesB[slot]; sizeA > 0 && sizeB > 0 {
			deviation = halfGap(share(usedA[slot]+wantsA, sizeA), share(usedB[slot]+wantsB, sizeB))
		}
		scores[i] = evenness(deviation)
	}
}

// UpperBound finds the range of each resource's share over the band. If the two ranges do not
// overlap, no node can be more even than the gap between them allows.
func (b balance) UpperBound(band *cluster.Band) int64 {
	if len(b) != 2 {
		return framework.MaxScore
	}
	var least, most [2]float64
	for j := range b {
		extent := band.Extent(b[j].Name)
		if extent == nil {
			return framework.MaxScore
		}
		least[j] = share(extent.Requested.Min+b[j].Value, extent.Allocatable.Max)
		most[j] = share(extent.Requested.Max+b[j].Value, extent.Allocatable.Min)
	}
	for j := range b {
		if least[j] > most[1-j] {
			return evenness(halfGap(least[j], most[1-j]))
		}
	}
	return framework.MaxScore
}

func share(used, size int64) float64 { return float64(min(used, size)) / float64(size) }

// halfGap is the standard deviation of two shares. The conversions to float64 in this file round
// each step, which keeps a CPU from fusing two steps and so giving another score.
func halfGap(a, b float64) float64 { return math.Abs(float64((a - b) / 2)) }

func evenness(deviation float64) int64 { return int64(float64(1-deviation) * framework.MaxScore) }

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
	return describeUse(b, node, requested)
}

func requested(node *cluster.Node, name corev1.ResourceName) int64 { return node.Requested.Get(name) }
