package noderesources

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// balanceChange scores a node by how much the pod would improve its balance: from 50 to 100, with 75 for no change.
type balanceChange struct {
	with, without balance // the same resources, with the pod's requests and with none
	scratch       *[]int64
}

func newBalanceChange(with balance, scratch *[]int64) *balanceChange {
	without := slices.Clone(with)
	for i := range without {
		without[i].Value = 0
	}
	return &balanceChange{with: with, without: without, scratch: scratch}
}

func rateGain(gain int64) int64 {
	const half = framework.MaxScore / 2
	return half + (half+gain)/2
}

func (b *balanceChange) Score(nodes cluster.Set, scores []int64) {
	*b.scratch = cluster.Zeroed(*b.scratch, len(nodes.Slots))
	b.without.Score(nodes, *b.scratch)
	b.with.Score(nodes, scores)
	for i, before := range *b.scratch {
		scores[i] = rateGain(scores[i] - before)
	}
}

// UpperBound takes the lower of two bounds on the gain. The best balance with the pod, less the worst without it, is exact
// for equal nodes, but loose for a wide band. The other follows from how far the pod can move the gap between the two shares.
func (b *balanceChange) UpperBound(band *cluster.Band) int64 {
	if len(b.with) != 2 {
		return framework.MaxScore
	}
	var used, added [2]interval // shares of each resource
	for j := range b.with {
		extent := band.Extent(b.with[j].Name)
		if extent == nil {
			return framework.MaxScore
		}
		smallest, largest := extent.Allocatable.Min, extent.Allocatable.Max
		used[j] = interval{least: share(extent.Requested.Min, largest), most: share(extent.Requested.Max, smallest)}
		// A share ends at 1, so a full node may have less added than the pod asks for.
		added[j] = interval{least: min(share(b.with[j].Value, largest), 1-used[j].most), most: share(b.with[j].Value, smallest)}
	}
	gap := used[0].minus(used[1])
	shift := added[0].minus(added[1])

	worstWithout := evenness(float64(max(gap.most, -gap.least) / 2))
	byExtremes := b.with.UpperBound(band) - worstWithout

	// The wider a gap is, the more it can narrow, so only the two ends of the interval need trying.
	narrowing := max(mostNarrowing(gap.least, shift), mostNarrowing(gap.most, shift))
	// Each balance is truncated, so their difference may be rounded up. The margin covers the errors of floating point.
	const margin = 1e-9
	byShift := int64(math.Ceil(float64(narrowing*framework.MaxScore/2) + margin))
	return rateGain(min(byExtremes, byShift))
}

type interval struct{ least, most float64 }

func (a interval) minus(b interval) interval {
	return interval{least: a.least - b.most, most: a.most - b.least}
}

// mostNarrowing returns how much nearer to zero a gap can come by a shift from an interval. It is negative if the gap must widen.
func mostNarrowing(gap float64, shift interval) float64 {
	best := min(max(-gap, shift.least), shift.most)
	return math.Abs(gap) - math.Abs(gap+best)
}

func (b *balanceChange) Explain(node *cluster.Node) string {
	use := b.with.Explain(node)
	if use == "" {
		return ""
	}
	return fmt.Sprintf("%s, taking its balance from %d to %d", use, b.without.of(node), b.with.of(node))
}
