package plan

import (
	"cmp"
	"math"
	"slices"
)

// These bound the search for a tighter arrangement.
const (
	workPerArrangement = 300_000_000
	workPerCut         = 100_000_000
	workPerPairOfPods  = 3000 // of a cut, so that a small cluster takes little time
)

// cutter makes an arrangement cheaper, one node at a time. It puts that node's pods on the others, even where they do
// not fit, and then exchanges pods until all do (exchange.go).
type cutter struct {
	*arrangement
	pods     int
	units    amounts        // see penaltyUnits
	scarcest int            // resource
	supply   *supply        // of the bins
	kinds    map[int]string // by node; see kindOf
	// saved has the bins that the present cut has changed, as they were.
	saved     map[*bin]bin
	zoneMoves []zoneMove // of the present cut
}

// zoneMove is a pod's move between zones, as its counts have it.
type zoneMove struct {
	counts   *zoneCounts
	from, to string
}

func newCutter(a *arrangement) *cutter {
	c := &cutter{arrangement: a, units: a.penaltyUnits(), scarcest: a.scarcestResource(), kinds: map[int]string{}, saved: map[*bin]bin{}}
	for _, b := range a.bins {
		c.pods += len(b.items)
		for _, one := range b.items {
			if one.zones != nil {
				one.zones.byZone[b.zone]++
			}
		}
	}
	for _, p := range a.known {
		if p.zones != nil {
			p.zones.setLimits()
		}
	}
	inv := &inventory{nodes: a.reaches.nodes, resources: a.gauge.resources, capacity: make([]amounts, len(a.reaches.nodes)), demands: a.demands()}
	c.supply = inv.emptySupply()
	for _, b := range a.bins {
		c.count(b, +1)
	}
	return c
}

// demands returns what the pods are likely to need of some nodes, wherever they end.
func (a *arrangement) demands() []*demand {
	own := demandSet{gauge: a.gauge, byReach: map[*reach]*demand{}}
	zonal := demandSet{gauge: a.gauge, byReach: map[*reach]*demand{}}
	zones := zoneReaches(a.reaches.nodes)
	counted := map[pieceInZone]int{}
	for _, b := range a.bins {
		for _, one := range b.items {
			staysOutOfReach := b.price == 0 && !one.reach.allows[b.node]
			if one.vanishes || staysOutOfReach {
				continue
			}
			own.of(one.reach).likely.add(one.requests, 1)
			here := pieceInZone{piece: one.piece, zone: b.zone}
			counted[here]++
			if one.zone != "" || one.zones != nil && counted[here] <= one.zones.least {
				zonal.of(zones[b.zone]).likely.add(one.requests, 1)
			}
		}
	}
	own.of(own.union(a.reaches.nodes))
	return append(own.nested(), zonal.inOrder...)
}

func (c *cutter) count(b *bin, sign int) {
	c.supply.capacity[b.node] = b.capacity
	c.supply.change(b.node, sign)
}

func (c *cutter) exhausted() bool {
	return c.work >= workPerArrangement || c.gauge.player.stopped()
}

// cut does without some bins, and takes in some empty ones. If it finds no way to with so much
// work, it changes nothing and returns false.
func (c *cutter) cut(gone, substitutes []*bin, work int) bool {
	before := c.bins
	clear(c.saved)
	c.zoneMoves = c.zoneMoves[:0]
	var homeless []homelessItem
	for _, b := range gone {
		c.save(b)
		for len(b.items) > 0 {
			homeless = append(homeless, homelessItem{item: b.take(len(b.items) - 1), from: b.zone})
		}
		b.isGone = true
	}
	homeless = slices.DeleteFunc(homeless, func(one homelessItem) bool { return one.vanishes })
	c.bins = slices.DeleteFunc(slices.Clone(before), func(b *bin) bool { return b.isGone })
	for _, b := range substitutes {
		c.save(b)
		b.isGone = false
		c.bins = append(c.bins, b)
	}

	done := c.squeezeIn(homeless) && c.relieve(work)
	if !done {
		c.bins = before
		for b, saved := range c.saved {
			*b = saved
		}
		for _, m := range c.zoneMoves {
			m.counts.move(m.to, m.from)
		}
		return false
	}
	for _, b := range gone {
		c.count(b, -1)
	}
	for _, b := range substitutes {
		c.count(b, +1)
	}
	return true
}

// save must be called before a cut changes a bin.
func (c *cutter) save(b *bin) {
	if _, known := c.saved[b]; !known {
		c.saved[b] = *b
		b.room = slices.Clone(b.room)
		b.items = slices.Clone(b.items)
	}
}

// put adds an item to a bin, from one in the given zone.
func (c *cutter) put(one item, from string, to *bin) {
	to.put(one)
	if one.zones != nil && from != to.zone {
		one.zones.move(from, to.zone)
		c.zoneMoves = append(c.zoneMoves, zoneMove{counts: one.zones, from: from, to: to.zone})
	}
}

// homelessItem is an item whose bin has gone, and the zone in which it still counts.
type homelessItem struct {
	item
	from string
}

// squeezeIn puts each item, the largest first, where it overfills the least. It returns false if an item is allowed nowhere.
func (c *cutter) squeezeIn(items []homelessItem) bool {
	slices.SortStableFunc(items, func(x, y homelessItem) int { return cmp.Compare(y.size, x.size) })
	for _, one := range items {
		b := c.leastOverfilledBy(one.piece, one.from)
		if b == nil {
			return false
		}
		one.pinned = false
		c.save(b)
		c.put(one.item, one.from, b)
	}
	return true
}

// leastOverfilledBy asks the bins from a random one on, until one has room. It returns nil if none allows the piece.
func (c *cutter) leastOverfilledBy(p *piece, from string) (best *bin) {
	least := math.Inf(1)
	for b := range c.fromRandomBin(len(c.bins)) {
		c.work++
		excess := excessAfter(b.room, p.requests, c.units)
		if excess < least && b.capacity.covers(p.requests) && p.zones.allowsMove(from, b.zone) && b.allows(p, nil) {
			best = b
			least = excess
		}
		if least == 0 {
			break
		}
	}
	return best
}
