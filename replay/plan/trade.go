package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// These bound the bins of one trade.
const (
	mostTradedOut = 8
	mostTradedIn  = 4
)

// trade takes some bins of one kind out of an arrangement. It may put in some of another kind, which cost less together.
type trade struct {
	out, in []*bin
	kinds   [2]string
	merit   float64
}

// tighten makes all the trades that it can with little work before it spends more on any. substitutes returns the empty
// bins that it may take in.
func (c *cutter) tighten(substitutes func() []*bin) {
	const patience = 12
	most := min(workPerPairOfPods*c.pods*c.pods, workPerCut)
	for _, work := range []int{most / 100, most / 10, most} {
		failed := sets.New[[2]string]()
		for failures := 0; failures < patience && !c.exhausted(); {
			best := c.bestDrop(failed)
			if best.out == nil {
				best = c.bestSubstitution(substitutes(), failed)
			}
			if best.out == nil {
				break
			}
			done := c.cut(best.out, best.in, work)
			if done {
				failures = 0
			} else {
				failures++
				failed.Insert(best.kinds)
			}
		}
	}
}

// bestDrop returns the best trade of one bin for none. It has no bin if there is no such trade.
func (c *cutter) bestDrop(failed sets.Set[[2]string]) (best trade) {
	for _, outs := range c.byKind(c.bins, 1) {
		one := c.newTrade(outs, nil)
		if one.merit > best.merit && !failed.Has(one.kinds) {
			best = one
		}
	}
	return best
}

func (c *cutter) bestSubstitution(substitutes []*bin, failed sets.Set[[2]string]) (best trade) {
	allIns := c.byKind(substitutes, mostTradedIn)
	for _, outs := range c.byKind(c.bins, mostTradedOut) {
		for _, ins := range allIns {
			one := c.bestTradeAmong(outs, ins)
			if one.merit > best.merit && !failed.Has(one.kinds) {
				best = one
			}
		}
	}
	return best
}

// bestTradeAmong finds out how many of each to trade.
func (c *cutter) bestTradeAmong(outs, ins []*bin) (best trade) {
	for lastOut := range outs {
		for lastIn := range ins {
			one := c.newTrade(outs[:lastOut+1], ins[:lastIn+1])
			if one.merit > best.merit {
				best = one
			}
		}
	}
	return best
}

// newTrade gives a trade the merit of what it saves for the spare room that it uses up.
func (c *cutter) newTrade(out, in []*bin) trade {
	t := trade{out: out, in: in}
	saving := 0.0
	for _, b := range out {
		t.kinds[0] = c.kindOf(b)
		saving += b.price
	}
	for _, b := range in {
		t.kinds[1] = c.kindOf(b)
		saving -= b.price
	}
	if roundCost(saving) > 0 {
		t.merit = saving / c.strain(out, in)
	}
	return t
}

// strain is how much of the spare room a trade uses up, or infinite if there is too little. A resource counts for more
// the less of it is spare, so the trades take turns among the kinds of node and the resources run out together.
func (c *cutter) strain(out, in []*bin) float64 {
	strain := tolerance
	for i, d := range c.supply.demands {
		c.work++
		for r, supplied := range c.supply.amounts[i] {
			lost := d.offeredBy(out, r) - d.offeredBy(in, r)
			spare := supplied - d.likely[r]
			if lost > max(spare, 0) {
				return math.Inf(1)
			}
			if lost > 0 {
				strain += lost / spare * d.likely[r] / supplied
			}
		}
	}
	return strain
}

func (d *demand) offeredBy(bins []*bin, resource int) (amount float64) {
	for _, b := range bins {
		if d.allows[b.node] {
			amount += b.capacity[resource]
		}
	}
	return amount
}

// byKind returns, for each kind, so many of its roomiest bins. It leaves out the bins that must stay.
func (c *cutter) byKind(bins []*bin, most int) (groups [][]*bin) {
	c.work += len(bins)
	roomiestFirst := func(a, b *bin) int { return cmp.Compare(b.room.dot(c.units), a.room.dot(c.units)) }
	places := map[string]int{}
	for _, b := range bins {
		if b.price == 0 {
			continue
		}
		i, known := places[c.kindOf(b)]
		if !known {
			i = len(groups)
			places[c.kindOf(b)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], b)
		slices.SortStableFunc(groups[i], roomiestFirst)
		groups[i] = groups[i][:min(len(groups[i]), most)]
	}
	return groups
}

// kindOf is equal for nodes that cost about the same, and offer about the same to the same pods.
func (c *cutter) kindOf(b *bin) string {
	if c.kinds[b.node] == "" {
		var serves []bool
		for _, d := range c.supply.demands {
			serves = append(serves, d.allows[b.node])
		}
		c.kinds[b.node] = fmt.Sprintf("%s %.2g %.2g %v", b.zone, b.price, b.capacity, serves)
	}
	return c.kinds[b.node]
}
