package plan

import (
	"cmp"
	"slices"
)

// These bound the search for one exchange.
const (
	binsAsked           = 100
	mostKindsForPairs   = 16
	mostKindsForTriples = 8
	workPerBundle       = 20 // of making one
)

// bundle is up to three of a bin's items.
type bundle struct {
	items    []int // rising
	requests amounts
}

// exchange swaps a bundle of an overfull bin for one of another bin.
type exchange struct {
	from, to     *bin
	given, taken *bundle
	gain         float64
}

// relieve exchanges pods until no bin is overfull, or it has done so much work. Each bin has a penalty for each resource.
// An exchange must lower the sum of the excesses times their penalties. Where none does, the penalty rises, until
// it pays to pass the excess on to another bin. The method is known as breakout local search.
func (c *cutter) relieve(work int) bool {
	last := c.work + work
	for _, b := range c.bins {
		b.penalties = append(b.penalties[:0], c.units...)
	}
	var overfull []*bin
	for {
		overfull = overfull[:0]
		for _, b := range c.bins {
			if slices.ContainsFunc(b.room, isNegative) {
				overfull = append(overfull, b)
			}
		}
		if len(overfull) == 0 {
			return true
		}
		if c.work >= last || c.exhausted() {
			return false
		}
		c.work += len(c.bins)
		from := overfull[c.random.IntN(len(overfull))]
		best := c.bestExchange(from)
		if best.to != nil {
			c.carryOut(&best)
			continue
		}
		for r, room := range from.room {
			if isNegative(room) {
				from.penalties[r] += c.units[r]
			}
		}
	}
}

func isNegative(amount float64) bool { return amount < 0 }

// excessAfter weighs how far some requests go beyond a room.
func excessAfter(room, requests, weights amounts) (excess float64) {
	for r, weight := range weights {
		excess += float64(weight * max(requests[r]-room[r], 0))
	}
	return excess
}

// penaltyUnits make all that the pods ask of a resource count 1.
func (a *arrangement) penaltyUnits() amounts {
	units := a.gauge.zero()
	for _, b := range a.bins {
		for _, one := range b.items {
			units.add(one.requests, 1)
		}
	}
	for r, sum := range units {
		units[r] = 1 / max(sum, 1)
	}
	return units
}

// scarcestResource returns the one of which the pods use the largest share.
func (a *arrangement) scarcestResource() (scarcest int) {
	capacity := a.gauge.zero()
	room := a.gauge.zero()
	for _, b := range a.bins {
		capacity.add(b.capacity, 1)
		room.add(b.room, 1)
	}
	leastFree := 1.0
	for r, whole := range capacity {
		if whole > 0 && room[r]/whole < leastFree {
			scarcest = r
			leastFree = room[r] / whole
		}
	}
	return scarcest
}

// bestExchange asks some of the bins. The exchange has no second bin if none gains anything.
func (c *cutter) bestExchange(from *bin) exchange {
	best := exchange{from: from, gain: tolerance}
	for to := range c.fromRandomBin(binsAsked) {
		if to != from {
			c.compareExchanges(to, &best)
		}
	}
	return best
}

// compareExchanges replaces the best exchange if one with another bin gains more. Few exchanges move about the right
// amount of the scarcest resource, and it looks only at those.
func (c *cutter) compareExchanges(to *bin, best *exchange) {
	from := best.from
	before := from.penalty() + to.penalty()
	r := c.scarcest
	leastMoved := -from.room[r] - (before-best.gain)/from.penalties[r]
	mostMoved := to.room[r] + (before-best.gain)/to.penalties[r]
	offers := c.bundlesOf(from)
	returns := c.bundlesOf(to)
	c.work += len(offers) + len(returns)
	first := 0
	for i := range offers {
		for first < len(returns) && offers[i].requests[r]-returns[first].requests[r] > mostMoved {
			first++
		}
		for j := first; j < len(returns) && offers[i].requests[r]-returns[j].requests[r] >= leastMoved; j++ {
			c.work++
			one := exchange{from: from, to: to, given: &offers[i], taken: &returns[j]}
			one.gain = before - one.penaltyAfter()
			if one.gain > best.gain && one.isAllowed() {
				*best = one
			}
		}
	}
}

func (b *bin) penalty() (sum float64) {
	for r, room := range b.room {
		sum += float64(max(-room, 0) * b.penalties[r])
	}
	return sum
}

func (e *exchange) penaltyAfter() (penalty float64) {
	for r, given := range e.given.requests {
		moved := given - e.taken.requests[r]
		if excess := -e.from.room[r] - moved; excess > 0 {
			penalty += float64(excess * e.from.penalties[r])
		}
		if excess := moved - e.to.room[r]; excess > 0 {
			penalty += float64(excess * e.to.penalties[r])
		}
	}
	return penalty
}

func (e *exchange) isAllowed() bool {
	return mayMove(e.given, e.from, e.to, e.taken) && mayMove(e.taken, e.to, e.from, e.given)
}

// mayMove reports whether the rules let a bundle move to a bin, which another bundle leaves.
func mayMove(moving *bundle, from, to *bin, leaving *bundle) bool {
	return !slices.ContainsFunc(moving.items, func(i int) bool {
		p := from.items[i].piece
		return !p.zones.allowsMove(from.zone, to.zone) || !to.allows(p, leaving.items)
	})
}

func (c *cutter) carryOut(e *exchange) {
	c.save(e.from)
	c.save(e.to)
	given := e.from.takeBundle(e.given)
	taken := e.to.takeBundle(e.taken)
	for _, one := range given {
		c.put(one, e.from.zone, e.to)
	}
	for _, one := range taken {
		c.put(one, e.to.zone, e.from)
	}
}

func (b *bin) takeBundle(taken *bundle) (items []item) {
	for _, i := range slices.Backward(taken.items) {
		items = append(items, b.take(i))
	}
	return items
}

// bundlesOf returns a bin's bundles by their amount of the scarcest resource. Like pods give one bundle between
// them. The more kinds of pod a bin has, the smaller are its bundles, since it has enough to choose from.
func (c *cutter) bundlesOf(b *bin) []bundle {
	if b.bundles != nil {
		return b.bundles
	}
	var movable []int
	for i, one := range b.items {
		isRepeat := slices.ContainsFunc(movable, func(earlier int) bool { return b.items[earlier].piece == one.piece })
		if !one.pinned && !isRepeat {
			movable = append(movable, i)
		}
	}
	mostItems := 1
	switch {
	case len(movable) <= mostKindsForTriples:
		mostItems = 3
	case len(movable) <= mostKindsForPairs:
		mostItems = 2
	}
	b.bundles = []bundle{{requests: c.gauge.zero()}}
	for _, i := range movable {
		for _, smaller := range b.bundles { // This does not go over those that it appends.
			if len(smaller.items) < mostItems {
				larger := bundle{items: append(slices.Clip(smaller.items), i), requests: slices.Clone(smaller.requests)}
				larger.requests.add(b.items[i].requests, 1)
				b.bundles = append(b.bundles, larger)
			}
		}
	}
	slices.SortStableFunc(b.bundles, func(x, y bundle) int { return cmp.Compare(x.requests[c.scarcest], y.requests[c.scarcest]) })
	c.work += workPerBundle * len(b.bundles)
	return b.bundles
}
